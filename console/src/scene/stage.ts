import {
  DirectionalLight,
  GridHelper,
  HemisphereLight,
  PerspectiveCamera,
  Scene,
  Vector3,
  WebGLRenderer,
} from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { token } from "../ui/token";
import { ArmModel } from "./armModel";
import { type Box, isInside, looksDifferent, type RigFrame, SIDES } from "./frame";
import { GripperModel, headModel, place, StartBoxModel, TrailModel } from "./models";

const FIELD_OF_VIEW_DEG = 34;
const FLOOR_M = -0.75;
// Over the operator's shoulder, so that their left is on the left.
const USUAL_EYE = new Vector3(-1.35, -0.6, 0.5);
const USUAL_TARGET = new Vector3(0.2, 0, -0.29);
// More from the side and above, so that neither the head nor one arm hides the other.
const TOWARDS_EYE_WITH_ARMS = new Vector3(-0.62, -0.58, 0.53).normalize();
const MARGIN_M = 0.08;

/** Draws rig frames on a canvas, and only when the picture would change. */
export class Stage {
  private readonly renderer: WebGLRenderer;
  private readonly orbit: OrbitControls;
  private readonly resizes = new ResizeObserver(() => this.fit());
  private readonly scene = new Scene();
  private readonly camera = new PerspectiveCamera(FIELD_OF_VIEW_DEG, 1, 0.05, 20);
  private readonly floor = new GridHelper(2.4, 16, token("--line"), token("--line"));
  private readonly head = headModel();
  private readonly hands = SIDES.map((side) => ({
    side,
    gripper: new GripperModel(side),
    trail: new TrailModel(side),
    box: new StartBoxModel(),
    arm: new ArmModel(side),
  }));
  private shown?: RigFrame;
  private extent?: Box;
  private pendingDraw = 0;

  constructor(private readonly canvas: HTMLCanvasElement) {
    this.renderer = new WebGLRenderer({ canvas, antialias: true, alpha: true });
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));

    this.floor.rotateX(Math.PI / 2);
    const sky = new HemisphereLight("white", "#445", 1.8);
    sky.position.set(0, 0, 1);
    const sun = new DirectionalLight("white", 1.4);
    sun.position.set(-1, 1, 2);
    const hands = this.hands.flatMap(({ gripper, trail, box, arm }) => [gripper, trail, box, arm]);
    this.scene.add(this.floor, sky, sun, this.head, ...hands);

    this.camera.up.set(0, 0, 1);
    this.orbit = new OrbitControls(this.camera, canvas);
    this.orbit.minDistance = 0.5;
    this.orbit.maxDistance = 12;
    this.takeIn(undefined);
    this.orbit.addEventListener("change", () => this.draw());
    canvas.style.touchAction = "pan-y"; // a phone must still scroll past the view
    canvas.ondblclick = () => this.reset();
    this.resizes.observe(canvas);
  }

  show(frame: RigFrame): void {
    if (frame.extent !== this.extent) this.takeIn(frame.extent);
    if (this.shown && !looksDifferent(this.shown, frame)) return;
    this.shown = frame;
    place(this.head, frame.head);
    for (const { side, gripper, trail, box, arm } of this.hands) {
      const [hand, range] = [frame.hands[side], frame.boxes?.[side]];
      gripper.show(hand);
      trail.show(hand?.trail, hand?.failedAlong);
      arm.show(frame.arms?.[side]);
      box.show(range, Boolean(hand?.tracked && range && isInside(range, hand.tcp[0])));
    }
    this.draw();
  }

  close(): void {
    cancelAnimationFrame(this.pendingDraw);
    this.resizes.disconnect();
    this.orbit.dispose();
    this.renderer.dispose();
    this.renderer.forceContextLoss(); // browsers allow a page only a few contexts
  }

  /** Sets the view that a double tap brings back. One that the user has turned stays meanwhile. */
  private takeIn(extent: Box | undefined): void {
    const { position0: eye, target0: target } = this.orbit;
    const untouched = this.camera.position.distanceTo(eye) < 1e-3;
    this.extent = extent;
    this.floor.position.set(0.3, 0, extent ? extent.low[2] - 0.015 : FLOOR_M);
    target.copy(USUAL_TARGET);
    eye.copy(USUAL_EYE);
    if (extent) {
      const [low, high] = [new Vector3(...extent.low), new Vector3(...extent.high)];
      const radius = low.distanceTo(high) / 2 + MARGIN_M;
      const distance = radius / Math.tan((FIELD_OF_VIEW_DEG * Math.PI) / 360);
      target.lerpVectors(low, high, 0.5);
      eye.copy(target).addScaledVector(TOWARDS_EYE_WITH_ARMS, distance);
    }
    if (untouched) this.reset();
  }

  private reset(): void {
    this.orbit.reset();
    this.fit(); // as that has put back the zoom too
  }

  private fit(): void {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    if (!width || !height) return;
    this.renderer.setSize(width, height, false);
    this.camera.aspect = width / height;
    this.camera.zoom = Math.min(1, this.camera.aspect / 1.2);
    this.camera.updateProjectionMatrix();
    this.draw();
  }

  private draw(): void {
    this.pendingDraw ||= requestAnimationFrame(() => {
      this.pendingDraw = 0;
      this.renderer.render(this.scene, this.camera);
    });
  }
}
