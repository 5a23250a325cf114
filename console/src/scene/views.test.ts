import { PerspectiveCamera, Vector3 } from "three";
import { expect, test } from "vitest";
import type { Vector } from "./frame";
import { FIELD_OF_VIEW_DEG, LEAST_ASPECT, viewOf } from "./views";

test.each([1, 3])("a view has every place, and little more, at %i times the size", (size) => {
  const places = [...Array(40).keys()].map(
    (n): Vector => [size * Math.sin(n), size * Math.cos(3 * n), 0.5 * Math.sin(7 * n) - 1],
  );
  const { eye, target, floorM } = viewOf(places);
  const camera = new PerspectiveCamera(FIELD_OF_VIEW_DEG, LEAST_ASPECT);
  camera.up.set(0, 0, 1);
  camera.position.copy(eye);
  camera.lookAt(target);
  camera.updateMatrixWorld();
  const onScreen = places.map((place) => new Vector3(...place).project(camera));
  const furthest = Math.max(...onScreen.flatMap(({ x, y }) => [Math.abs(x), Math.abs(y)]));
  expect(furthest).toBeLessThan(1);
  expect(furthest).toBeGreaterThan(0.8);
  expect(floorM).toBeCloseTo(-1.5, 1);
});
