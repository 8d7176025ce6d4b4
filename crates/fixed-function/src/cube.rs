//! The geometry of cube maps. Faces are numbered +x, -x, +y, -y, +z, -z, and a point on one has
//! coordinates from 0 to 1.

/// The number of faces.
pub const FACES: u32 = 6;

/// The direction's axis and sign that give a face's s, its t, and the distance to it.
fn axes(face: u32) -> [(usize, f32); 3] {
    match face % FACES {
        0 => [(2, -1.0), (1, -1.0), (0, 1.0)],
        1 => [(2, 1.0), (1, -1.0), (0, -1.0)],
        2 => [(0, 1.0), (2, 1.0), (1, 1.0)],
        3 => [(0, 1.0), (2, -1.0), (1, -1.0)],
        4 => [(0, 1.0), (1, -1.0), (2, 1.0)],
        _ => [(0, -1.0), (1, -1.0), (2, -1.0)],
    }
}

/// A vector along a face's s and t, and toward the face.
pub fn to_face(face: u32, vector: [f32; 3]) -> [f32; 3] {
    axes(face).map(|(axis, sign)| vector[axis] * sign)
}

fn from_face(face: u32, vector: [f32; 3]) -> [f32; 3] {
    let mut result = [0.0; 3];
    for ((axis, sign), value) in axes(face).into_iter().zip(vector) {
        result[axis] = value * sign;
    }
    result
}

/// The face that a direction points at. Ties go to z, then y.
pub fn face(direction: [f32; 3]) -> u32 {
    let axis = match direction.map(f32::abs) {
        [x, y, z] if z >= x && z >= y => 2,
        [x, y, _] if y >= x => 1,
        _ => 0,
    };
    2 * axis as u32 + u32::from(direction[axis] < 0.0)
}

/// The face and the point on it that a direction points at.
pub(crate) fn project(direction: [f32; 3]) -> (u32, [f32; 2]) {
    let face = face(direction);
    let [s, t, distance] = to_face(face, direction);
    (face, [s, t].map(|along| 0.5 * along / distance + 0.5))
}

/// The derivative of [`project`]'s point, given that of the direction.
pub(crate) fn project_gradient(direction: [f32; 3], gradient: [f32; 3]) -> [f32; 2] {
    let face = face(direction);
    let (at, by) = (to_face(face, direction), to_face(face, gradient));
    [0, 1].map(|i| 0.5 * (by[i] * at[2] - at[i] * by[2]) / (at[2] * at[2]))
}

/// A direction toward a point in a face's plane.
pub fn direction(face: u32, [s, t]: [f32; 2]) -> [f32; 3] {
    from_face(face, [2.0 * s - 1.0, 2.0 * t - 1.0, 1.0])
}

/// The derivative of [`direction`], given that of the point.
pub fn direction_gradient(face: u32, [s, t]: [f32; 2]) -> [f32; 3] {
    from_face(face, [2.0 * s, 2.0 * t, 0.0])
}

/// The face and texel that lie just over one edge of a face of `size` texels a side.
pub(crate) fn over_edge(face: u32, texel: [i32; 2], size: u32) -> (u32, [u32; 2]) {
    // In half texels from the cube's centre, folding the overhang around the edge is exact.
    let size = size as f32;
    let [s, t] = texel.map(|index| (2.0 * index as f32 + 1.0 - size).clamp(-size, size));
    let point = from_face(face, [s, t, size - 1.0]);
    let neighbour = self::face(point);
    let [s, t, _] = to_face(neighbour, point);
    (neighbour, [s, t].map(|along| ((along + size) / 2.0) as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn projection_follows_vulkans_table_and_inverts() {
        assert_eq!(project([2.0, 1.0, -1.0]), (0, [0.75, 0.25]));
        assert_eq!(project([1.0, -2.0, 1.0]), (3, [0.75, 0.25]));
        for face in 0..FACES {
            let toward = direction(face, [0.25, 0.625]);
            assert_eq!(project(toward), (face, [0.25, 0.625]));
            let gradient = direction_gradient(face, [0.5, -0.25]);
            assert_eq!(project_gradient(toward, gradient), [0.5, -0.25]);
        }
    }

    #[test]
    fn edges_meet_their_neighbours() {
        assert_eq!(over_edge(4, [4, 1], 4), (0, [0, 1]));
        assert_eq!(over_edge(0, [1, -1], 4), (2, [3, 2]));
        assert_eq!(over_edge(5, [0, 1], 1), (3, [0, 0]));
    }
}
