/** The things in the 3D view, each with its own origin and its X axis forward. */

import {
  BoxGeometry,
  type BufferGeometry,
  CapsuleGeometry,
  Color,
  EdgesGeometry,
  Group,
  InstancedMesh,
  LineBasicMaterial,
  LineSegments,
  type Material,
  Mesh,
  MeshBasicMaterial,
  MeshLambertMaterial,
  Object3D,
  SphereGeometry,
  TorusGeometry,
  Vector3,
} from "three";
import { token } from "../ui/token";
import type { Box, Hand, Pose, Side, Vector } from "./frame";

const FINGER_M = 0.09;
const FINGER_SWING_RAD = 0.5;
const MAX_TRAIL_POINTS = 64;
const FAILED_TRAIL_THICKNESS = 2.2;

function part(geometry: BufferGeometry, material: Material, ...at: Vector): Mesh {
  return new Mesh(geometry.translate(...at), material);
}

export function place(object: Object3D, pose: Pose | null | undefined): void {
  object.visible = Boolean(pose);
  if (!pose) return;
  object.position.fromArray(pose[0]);
  object.quaternion.fromArray(pose[1]);
}

export class HeadModel extends Group {
  private readonly skin = new MeshLambertMaterial({ color: "#55627a", transparent: true });
  private readonly shell = new MeshLambertMaterial({ color: token("--text"), transparent: true });

  constructor() {
    super();
    this.add(
      part(new SphereGeometry(0.08, 20, 14), this.skin, -0.07, 0, 0),
      part(new CapsuleGeometry(0.04, 0.12, 6, 12), this.shell, 0, 0, 0.01),
      part(new TorusGeometry(0.08, 0.012, 8, 24), this.shell, -0.07, 0, 0.015),
    );
  }

  /** It is `faint` among a robot's arms, which it would hide. */
  show(pose: Pose | null, faint: boolean): void {
    place(this, pose);
    this.skin.opacity = this.shell.opacity = faint ? 0.2 : 1;
  }
}

/** Its origin is the TCP, between the fingertips. */
export class GripperModel extends Group {
  private readonly paint = new MeshLambertMaterial({ transparent: true });
  private readonly fingers = [1, -1].map((outward) => {
    const geometry = new BoxGeometry(FINGER_M, 0.012, 0.026);
    const finger = part(geometry, this.paint, FINGER_M / 2, 0, 0);
    finger.position.set(-FINGER_M, outward * 0.008, 0);
    return { finger, outward };
  });

  private readonly halo = new Mesh(
    new SphereGeometry(0.13, 20, 14).translate(-FINGER_M, 0, 0),
    new MeshBasicMaterial({
      color: token("--warn"),
      transparent: true,
      opacity: 0.35,
      depthWrite: false,
    }),
  );

  constructor(side: Side) {
    super();
    this.paint.color.set(token(`--${side}`));
    this.add(
      part(new BoxGeometry(0.07, 0.06, 0.044), this.paint, -FINGER_M - 0.03, 0, 0),
      part(new BoxGeometry(0.032, 0.03, 0.08), this.paint, -FINGER_M - 0.05, 0, -0.055),
      ...this.fingers.map(({ finger }) => finger),
      this.halo,
    );
  }

  show(hand: Hand | undefined): void {
    place(this, hand?.tcp);
    this.paint.opacity = hand?.tracked ? 1 : 0.3;
    this.halo.visible = Boolean(hand?.hindered);
    for (const { finger, outward } of this.fingers) {
      finger.rotation.z = outward * (hand?.opening ?? 0) * FINGER_SWING_RAD;
    }
  }
}

/** Rods that thin out towards the past. WebGL's own lines are one pixel wide at most. */
export class TrailModel extends InstancedMesh {
  private readonly colours: { usual: Color; failed: Color };

  constructor(side: Side) {
    const rod = new BoxGeometry(0.009, 0.009, 1).translate(0, 0, 0.5);
    super(rod, new MeshBasicMaterial(), MAX_TRAIL_POINTS);
    this.colours = { usual: new Color(token(`--${side}`)), failed: new Color(token("--bad")) };
    this.setColorAt(0, this.colours.usual); // before the first draw, which decides if it has colours
    this.frustumCulled = false;
  }

  show(trail: Vector[] = [], failedAlong: boolean[] = []): void {
    const stride = Math.ceil(trail.length / MAX_TRAIL_POINTS);
    const points = trail.filter((_, index) => index % stride === 0).map((at) => new Vector3(...at));
    const rod = new Object3D();
    points.forEach((from, index) => {
      const to = points[index + 1] ?? from;
      const failed = failedAlong.slice(index * stride, (index + 1) * stride).includes(true);
      const thickness = failed ? FAILED_TRAIL_THICKNESS : (index + 1) / points.length;
      rod.position.copy(from);
      rod.lookAt(to);
      rod.scale.set(thickness, thickness, from.distanceTo(to));
      rod.updateMatrix();
      this.setMatrixAt(index, rod.matrix);
      this.setColorAt(index, this.colours[failed ? "failed" : "usual"]);
    });
    this.count = points.length;
    this.instanceMatrix.needsUpdate = true;
    if (this.instanceColor) this.instanceColor.needsUpdate = true;
  }
}

export class StartBoxModel extends Group {
  private readonly colours = { in: new Color(token("--good")), out: new Color(token("--muted")) };
  private readonly edges = new LineBasicMaterial();
  private readonly faces = new MeshBasicMaterial({
    transparent: true,
    opacity: 0.07,
    depthWrite: false,
  });

  constructor() {
    super();
    const cube = new BoxGeometry().translate(0.5, 0.5, 0.5);
    this.add(new Mesh(cube, this.faces), new LineSegments(new EdgesGeometry(cube), this.edges));
  }

  show(box: Box | undefined, holdsHand: boolean): void {
    this.visible = Boolean(box);
    if (!box) return;
    this.position.fromArray(box.low);
    this.scale.fromArray(box.high).sub(this.position);
    this.edges.color = this.faces.color = this.colours[holdsHand ? "in" : "out"];
  }
}
