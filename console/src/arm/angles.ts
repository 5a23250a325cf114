/** Between the API's quaternions and the degrees that people give, in a URDF's convention. */

/** About the fixed X, Y and Z axes, in that order. */
export type Angles = [rollDeg: number, pitchDeg: number, yawDeg: number];
export type Quaternion = [w: number, x: number, y: number, z: number];

const DEGREE = Math.PI / 180;

export function quaternionOf([roll, pitch, yaw]: Angles): Quaternion {
  const halved = (deg: number) =>
    [Math.cos((deg * DEGREE) / 2), Math.sin((deg * DEGREE) / 2)] as const;
  const [[cr, sr], [cp, sp], [cy, sy]] = [halved(roll), halved(pitch), halved(yaw)];
  return [
    cr * cp * cy + sr * sp * sy,
    sr * cp * cy - cr * sp * sy,
    cr * sp * cy + sr * cp * sy,
    cr * cp * sy - sr * sp * cy,
  ];
}

/** The quaternion may be of any length. At a pitch of 90° roll and yaw are one, and roll is 0. */
export function anglesOf([w, x, y, z]: Quaternion): Angles {
  const [up, down] = [Math.hypot(w + y, z - x), Math.hypot(w - y, z + x)];
  const [difference, sum] = [Math.atan2(z - x, w + y), Math.atan2(z + x, w - y)];
  const pitch = 2 * Math.atan2(up, down) - Math.PI / 2;
  if (Math.min(up, down) < 1e-6 * Math.max(up, down))
    return [0, degrees(pitch), degrees(2 * (up > down ? difference : sum))];
  return [degrees(sum - difference), degrees(pitch), degrees(sum + difference)];
}

/** Over -180, and up to 180. */
function degrees(radians: number): number {
  const rounded = Number((radians / DEGREE).toFixed(4));
  return rounded - 360 * Math.ceil((rounded - 180) / 360);
}
