import {
  DirectionalLight,
  GridHelper,
  HemisphereLight,
  PerspectiveCamera,
  Scene,
  WebGLRenderer,
} from "three";
import { OrbitControls } from "three/addons/controls/OrbitControls.js";
import { token } from "../ui/token";
import { ArmModel } from "./armModel";
import { isInside, looksDifferent, type RigFrame, SIDES, type Vector } from "./frame";
import { GripperModel, HeadModel, StartBoxModel, TrailModel } from "./models";
import { FIELD_OF_VIEW_DEG, LEAST_ASPECT, USUAL_VIEW, viewOf } from "./views";

/** Draws rig frames on a canvas, and only when the picture would change. */
export class Stage {
  private readonly renderer: WebGLRenderer;
  private readonly orbit: OrbitControls;
  private readonly resizes = new ResizeObserver(() => this.fit());
  private readonly scene = new Scene();
  private readonly camera = new PerspectiveCamera(FIELD_OF_VIEW_DEG, 1, 0.05, 20);
  private readonly floor = new GridHelper(2.4, 16, token("--line"), token("--line"));
  private readonly head = new HeadModel();
  private readonly hands = SIDES.map((side) => ({
    side,
    gripper: new GripperModel(side),
    trail: new TrailModel(side),
    box: new StartBoxModel(),
    arm: new ArmModel(side),
  }));
  private shown?: RigFrame;
  private places?: Vector[];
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
    this.takeIn(undefined);
    this.orbit.addEventListener("change", () => this.draw());
    canvas.style.touchAction = "pan-y"; // a phone must still scroll past the view
    canvas.ondblclick = () => this.reset();
    this.resizes.observe(canvas);
  }

  show(frame: RigFrame): void {
    if (frame.places !== this.places) this.takeIn(frame.places);
    if (this.shown && !looksDifferent(this.shown, frame)) return;
    this.shown = frame;
    this.head.show(frame.head, Boolean(frame.places));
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
  private takeIn(places: Vector[] | undefined): void {
    const { position0: eye, target0: target } = this.orbit;
    const untouched = this.camera.position.distanceTo(eye) < 1e-3;
    const view = places ? viewOf(places) : USUAL_VIEW;
    this.places = places;
    this.floor.position.set(0.3, 0, view.floorM);
    target.copy(view.target);
    eye.copy(view.eye);
    this.orbit.maxDistance = Math.max(6, 2 * eye.distanceTo(target));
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
    this.camera.zoom = Math.min(1, this.camera.aspect / LEAST_ASPECT);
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
