export type Point = [x: number, y: number];

/** The first four taps are the corners. A later one moves the corner that is nearest to it. */
export function tapped(corners: Point[], tap: Point): Point[] {
  if (corners.length < 4) return [...corners, tap];
  const distances = corners.map(([x, y]) => Math.hypot(x - tap[0], y - tap[1]));
  const nearest = distances.indexOf(Math.min(...distances));
  return corners.map((corner, index) => (index === nearest ? tap : corner));
}
