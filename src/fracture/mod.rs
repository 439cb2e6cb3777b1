//! Solids to pieces and the faces that they share.
