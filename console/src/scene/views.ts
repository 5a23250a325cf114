/** From where the 3D view looks until it is turned. */

import { Matrix4, Vector3 } from "three";
import type { Vector } from "./frame";

export const FIELD_OF_VIEW_DEG = 34;
export const LEAST_ASPECT = 1.2; // a narrower view zooms out, so that it loses nothing at the sides

/** Over the operator's shoulder, so that their left is on the left. */
export const USUAL_VIEW = {
  eye: new Vector3(-1.35, -0.6, 0.5),
  target: new Vector3(0.2, 0, -0.29),
  floorM: -0.75,
};

// From the same side, but higher, so that one arm does not hide the other.
const TOWARDS_EYE = new Vector3(-0.66, -0.42, 0.62);
const MARGIN_M = 0.13; // for a gripper or a base plate round each place
const UNDER_A_PLATE_M = 0.015;

/** The nearest view that has all of these places. */
export function viewOf(places: Vector[]): typeof USUAL_VIEW {
  const fromEye = new Matrix4().lookAt(TOWARDS_EYE, new Vector3(), new Vector3(0, 0, 1));
  const toEye = fromEye.clone().invert();
  const seen = places.map((place) => new Vector3(...place).applyMatrix4(toEye));
  const low = seen.reduce((least, place) => least.min(place), new Vector3().setScalar(Infinity));
  const high = seen.reduce((most, place) => most.max(place), new Vector3().setScalar(-Infinity));
  const middle = low.lerp(high, 0.5);
  const slope = Math.tan((FIELD_OF_VIEW_DEG * Math.PI) / 360);
  const depth = seen.reduce((most, { x, y, z }) => {
    const aside = (Math.abs(x - middle.x) + MARGIN_M) / LEAST_ASPECT;
    return Math.max(most, z + Math.max(aside, Math.abs(y - middle.y) + MARGIN_M) / slope);
  }, -Infinity);
  return {
    eye: middle.clone().setZ(depth).applyMatrix4(fromEye),
    target: middle.applyMatrix4(fromEye),
    floorM: places.reduce((least, [, , z]) => Math.min(least, z), Infinity) - UNDER_A_PLATE_M,
  };
}
