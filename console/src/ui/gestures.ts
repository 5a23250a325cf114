/**
 * One gesture is one action.
 *
 * A press that closely follows another at the same spot, or of the same key, goes on with that
 * gesture: a double tap, a held key, a pedal that bounces. It never reaches a control other than the
 * one that the gesture began on, and `useGuard` keeps it from that one too. Times are the events'
 * own, so a busy tablet judges a double tap as an idle one does.
 */

/** The slowest double click that desktops allow by default, and about a person's reaction time. */
export const GESTURE_MS = 500;
const SAME_SPOT_PX = 32;

const TEXT_FIELDS = "textarea, input:not([type=checkbox], [type=radio], [type=range])";
const ACTIVATING_KEYS = ["Enter", " ", "Escape"];

export type Press = {
  beganMs: number;
  endedMs: number;
  /** It goes on with the gesture of the press before. */
  again: boolean;
};

type Tap = Press & { x: number; y: number; control: Element | null };
type Stroke = Press & { code: string; typed: boolean };

let last: Tap | Stroke | undefined;

export function isTextField(target: EventTarget | null): boolean {
  return target instanceof Element && target.matches(TEXT_FIELDS);
}

/** The press behind a click or a key. A screen reader's click has none, and stands for itself. */
export function pressOf({ timeStamp, isTrusted }: Event): Press {
  const known = isTrusted && lastWithinReach(timeStamp);
  return known || { beganMs: timeStamp, endedMs: timeStamp, again: false };
}

/** Until when a tap on this element would go on with the last one. 0 if it would not. */
export function underLastTapUntilMs(element: Element): number {
  const tap = lastWithinReach(performance.now());
  if (!tap || !("x" in tap)) return 0;
  const { left, right, top, bottom } = element.getBoundingClientRect();
  const away = Math.hypot(
    Math.max(left - tap.x, 0, tap.x - right),
    Math.max(top - tap.y, 0, tap.y - bottom),
  );
  return away < SAME_SPOT_PX ? tap.endedMs + GESTURE_MS : 0;
}

function lastWithinReach(nowMs: number) {
  return last && nowMs - last.endedMs < GESTURE_MS ? last : undefined;
}

function controlAt({ target }: Event): Element | null {
  return target instanceof Element ? (target.closest("button, a, label, summary") ?? target) : null;
}

function noteTap(event: PointerEvent) {
  const { timeStamp, clientX: x, clientY: y } = event;
  const before = lastWithinReach(timeStamp);
  const again = !!before && "x" in before && Math.hypot(x - before.x, y - before.y) < SAME_SPOT_PX;
  const control = again ? before.control : controlAt(event);
  last = { beganMs: timeStamp, endedMs: timeStamp, again, x, y, control };
}

function noteStroke(event: KeyboardEvent) {
  const { timeStamp, code, key, repeat, target } = event;
  if (["Control", "Alt", "Shift", "Meta"].includes(key)) return;
  const recent = lastWithinReach(timeStamp);
  const before = recent && "code" in recent ? recent : undefined;
  // Typing goes on for a moment after its field has gone, and those letters are no commands.
  const typed = key.length === 1 && (isTextField(target) || !!before?.typed);
  const again = repeat || typed || before?.code === code;
  last = { beganMs: timeStamp, endedMs: timeStamp, again, code, typed };
  const isText = target instanceof HTMLTextAreaElement || (key === " " && isTextField(target));
  if (repeat && ACTIVATING_KEYS.includes(key) && (key === "Escape" || !isText)) {
    event.preventDefault();
  }
}

function noteRelease(event: PointerEvent | KeyboardEvent) {
  const codeOf = (press: object) => ("code" in press ? press.code : undefined);
  if (last && codeOf(last) === codeOf(event)) last.endedMs = event.timeStamp;
}

/** A dialog opened or closed under the finger, or a list moved. */
function stopStrayTap(event: MouseEvent) {
  const tap = lastWithinReach(event.timeStamp);
  if (!event.isTrusted || !tap?.again || !("x" in tap) || tap.control === controlAt(event)) return;
  event.preventDefault();
  event.stopPropagation();
}

const first = { capture: true };
addEventListener("pointerdown", noteTap, first);
addEventListener("keydown", noteStroke, first);
addEventListener("pointerup", noteRelease, first);
addEventListener("keyup", noteRelease, first);
addEventListener("mousedown", stopStrayTap, first); // which focuses, and opens a menu
addEventListener("click", stopStrayTap, first);
