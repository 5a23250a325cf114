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
import { isInside, looksDifferent, type RigFrame, SIDES } from "./frame";
import { GripperModel, headModel, place, StartBoxModel, TrailModel } from "./models";

const FIELD_OF_VIEW_DEG = 34;
const FLOOR_M = -0.75;

/** Draws rig frames on a canvas, and only when the picture would change. */
export class Stage {
  private readonly renderer: WebGLRenderer;
  private readonly orbit: OrbitControls;
  private readonly resizes = new ResizeObserver(() => this.fit());
  private readonly scene = new Scene();
  private readonly camera = new PerspectiveCamera(FIELD_OF_VIEW_DEG, 1, 0.05, 20);
  private readonly head = headModel();
  private readonly hands = SIDES.map((side) => ({
    side,
    gripper: new GripperModel(side),
    trail: new TrailModel(side),
    box: new StartBoxModel(),
  }));
  private shown?: RigFrame;
  private pendingDraw = 0;

  constructor(private readonly canvas: HTMLCanvasElement) {
    this.renderer = new WebGLRenderer({ canvas, antialias: true, alpha: true });
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));

    const floor = new GridHelper(2.4, 16, token("--line"), token("--line"));
    floor.rotateX(Math.PI / 2).position.set(0.3, 0, FLOOR_M);
    const sky = new HemisphereLight("white", "#445", 1.8);
    sky.position.set(0, 0, 1);
    const sun = new DirectionalLight("white", 1.4);
    sun.position.set(-1, 1, 2);
    const hands = this.hands.flatMap(({ gripper, trail, box }) => [gripper, trail, box]);
    this.scene.add(floor, sky, sun, this.head, ...hands);

    // Over the operator's shoulder, so that their left is on the left.
    this.camera.up.set(0, 0, 1);
    this.camera.position.set(-1.35, -0.6, 0.5);
    this.orbit = new OrbitControls(this.camera, canvas);
    this.orbit.target.set(0.2, 0, -0.29);
    this.orbit.minDistance = 0.5;
    this.orbit.maxDistance = 6;
    this.orbit.update();
    this.orbit.saveState();
    this.orbit.addEventListener("change", () => this.draw());
    canvas.style.touchAction = "pan-y"; // a phone must still scroll past the view
    canvas.ondblclick = () => this.orbit.reset();
    this.resizes.observe(canvas);
  }

  show(frame: RigFrame): void {
    if (this.shown && !looksDifferent(this.shown, frame)) return;
    this.shown = frame;
    place(this.head, frame.head);
    for (const { side, gripper, trail, box } of this.hands) {
      const [hand, range] = [frame.hands[side], frame.boxes?.[side]];
      gripper.show(hand);
      trail.show(hand?.trail);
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
