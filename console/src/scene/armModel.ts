/** A robot's arm as a stick figure on its base plate. */

import {
  BoxGeometry,
  type BufferGeometry,
  CylinderGeometry,
  Group,
  InstancedMesh,
  Mesh,
  MeshLambertMaterial,
  Object3D,
  OctahedronGeometry,
  SphereGeometry,
  Vector3,
} from "three";
import { token } from "../ui/token";
import type { Arm, Side } from "./frame";
import { place } from "./models";

const MAX_POINTS = 19; // the base, 16 joints, the tip and the fingertips
const LINK_RADIUS_M = 0.018;
const JOINT_RADIUS_M = 0.029;
const TOOL_SHARE = 0.35; // of a link's thickness, so that the gripper shows round it
const STEEL = "#b9c3d3";
const ALONG = new Vector3(0, 1, 0); // a cylinder's own axis

function many(geometry: BufferGeometry, paint: MeshLambertMaterial): InstancedMesh {
  const mesh = new InstancedMesh(geometry, paint, MAX_POINTS);
  mesh.frustumCulled = false;
  return mesh;
}

function arrange(mesh: InstancedMesh, parts: Object3D[]): void {
  parts.forEach((part, index) => {
    part.updateMatrix();
    mesh.setMatrixAt(index, part.matrix);
  });
  mesh.count = parts.length;
  mesh.instanceMatrix.needsUpdate = true;
}

/** While it fails, it is red and its joints are spiked, for those who cannot tell the colour. */
export class ArmModel extends Group {
  private readonly steel = new MeshLambertMaterial();
  private readonly red = token("--bad");
  private readonly plate: Mesh;
  private readonly links: InstancedMesh;
  private readonly balls: InstancedMesh;
  private readonly spikes: InstancedMesh;

  constructor(side: Side) {
    super();
    const paint = new MeshLambertMaterial({ color: token(`--${side}`) });
    const rod = new CylinderGeometry(LINK_RADIUS_M, LINK_RADIUS_M, 1, 12).translate(0, 0.5, 0);
    const slab = new BoxGeometry(0.15, 0.15, 0.014).translate(0, 0, -0.007);
    this.plate = new Mesh(slab, new MeshLambertMaterial({ color: "#55627a" }));
    this.links = many(rod, this.steel);
    this.balls = many(new SphereGeometry(JOINT_RADIUS_M, 14, 10), paint);
    this.spikes = many(new OctahedronGeometry(JOINT_RADIUS_M * 1.8), this.steel);
    this.add(this.plate, this.links, this.balls, this.spikes);
  }

  show(arm: Arm | undefined): void {
    this.visible = Boolean(arm);
    if (!arm) return;
    place(this.plate, arm.base);
    this.steel.color.set(arm.failing ? this.red : STEEL);
    const points = [arm.base[0], ...arm.points].map((at) => new Vector3(...at));
    const links = points.slice(1).map((to, index) => {
      const link = new Object3D();
      const way = to.clone().sub(link.position.copy(points[index] ?? to));
      const thickness = index === arm.points.length - 1 ? TOOL_SHARE : 1;
      link.scale.set(thickness, Math.max(way.length(), 1e-4), thickness);
      link.quaternion.setFromUnitVectors(ALONG, way.normalize());
      return link;
    });
    const joints = points.slice(1, -2).map((at) => new Object3D().translateOnAxis(at, 1));
    arrange(this.links, links);
    arrange(this.balls, arm.failing ? [] : joints);
    arrange(this.spikes, arm.failing ? joints : []);
  }
}
