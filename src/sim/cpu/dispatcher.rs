//! Sends rapier's narrow phase to our own manifolds for hulls, triangles and the ground.
//!
//! parry clips only the first four corners of a face, on which a Voronoi piece rocks for ever,
//! and rapier cuts its five points down to one while they are still apart, which spins a block
//! that lands flat.

use std::sync::Arc;

use rapier3d::{
    parry::query::{
        ClosestPoints, Contact, ContactManifoldsWorkspace, DefaultQueryDispatcher,
        NonlinearRigidMotion, PersistentQueryDispatcher, QueryDispatcher, ShapeCastHit,
        ShapeCastOptions, ShapeDistance, ShapeIntersection, Unsupported,
        details::{
            NormalConstraints, contact_manifolds_composite_shape_composite_shape,
            contact_manifolds_composite_shape_shape,
        },
    },
    prelude::{ContactData, ContactManifold, ContactManifoldData, Pose, Real, Shape, Vector},
};

use super::{facets::Bends, manifold};

#[derive(Clone)]
pub struct Dispatcher(pub Arc<Bends>);

impl PersistentQueryDispatcher<ContactManifoldData, ContactData> for Dispatcher {
    fn contact_manifolds(
        &self,
        pose: &Pose,
        a: &dyn Shape,
        b: &dyn Shape,
        reach: Real,
        manifolds: &mut Vec<ContactManifold>,
        workspace: &mut Option<ContactManifoldsWorkspace>,
    ) -> Result<(), Unsupported> {
        let with_compound = contact_manifolds_composite_shape_shape;
        match (a.as_composite_shape(), b.as_composite_shape()) {
            (Some(a), Some(b)) => contact_manifolds_composite_shape_composite_shape(
                self, pose, a, b, reach, manifolds, workspace,
            ),
            (Some(a), None) => with_compound(self, pose, a, b, reach, manifolds, workspace, false),
            (None, Some(b)) => {
                with_compound(
                    self,
                    &pose.inverse(),
                    b,
                    a,
                    reach,
                    manifolds,
                    workspace,
                    true,
                );
            }
            (None, None) => {
                manifolds.resize_with(1, ContactManifold::new);
                manifold::update(pose, [a, b], reach, &self.0, &mut manifolds[0]);
            }
        }
        Ok(())
    }

    fn contact_manifold_convex_convex(
        &self,
        pose: &Pose,
        a: &dyn Shape,
        b: &dyn Shape,
        _: Option<&dyn NormalConstraints>,
        _: Option<&dyn NormalConstraints>,
        reach: Real,
        manifold: &mut ContactManifold,
    ) -> Result<(), Unsupported> {
        manifold::update(pose, [a, b], reach, &self.0, manifold);
        Ok(())
    }
}

macro_rules! as_in_parry {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> Result<$result, Unsupported> {
            DefaultQueryDispatcher.$name($($argument),*)
        }
    )*};
}

impl QueryDispatcher for Dispatcher {
    as_in_parry! {
        intersection_test(pose: &Pose, a: &dyn Shape, b: &dyn Shape) -> ShapeIntersection;
        distance(pose: &Pose, a: &dyn Shape, b: &dyn Shape) -> ShapeDistance;
        contact(pose: &Pose, a: &dyn Shape, b: &dyn Shape, reach: Real) -> Option<Contact>;
        closest_points(pose: &Pose, a: &dyn Shape, b: &dyn Shape, reach: Real) -> ClosestPoints;
        cast_shapes(
            pose: &Pose, velocity: Vector, a: &dyn Shape, b: &dyn Shape, options: ShapeCastOptions
        ) -> Option<ShapeCastHit>;
        cast_shapes_nonlinear(
            motion_a: &NonlinearRigidMotion, a: &dyn Shape,
            motion_b: &NonlinearRigidMotion, b: &dyn Shape,
            start: Real, end: Real, stop_inside: bool
        ) -> Option<ShapeCastHit>;
    }
}
