//! Scene files to models.
