import { API, ApiError, api, paired } from "./api";

const REDIAL_MS = 1000;
// A tablet that leaves Wi-Fi range gets no close event, only silence. Our sockets never idle.
const SILENCE_MS = 5000;
const REVOKED = 4401;

type Handlers = {
  onOpen?: (socket: WebSocket) => void;
  onMessage: (event: MessageEvent, socket: WebSocket) => void;
  onLost: () => void;
  /** After each loss: whether it was for too many viewers. */
  onNoRoom: (isFull: boolean) => void;
};

/** Keeps a WebSocket to the daemon open, until the function that it returns is called. */
export function keepOpen(
  path: string,
  { onOpen, onMessage, onLost, onNoRoom }: Handlers,
): () => void {
  let socket: WebSocket;
  let timer: number;

  function after(delayMs: number, action: () => void) {
    clearTimeout(timer);
    timer = setTimeout(action, delayMs);
  }

  function hangUp() {
    clearTimeout(timer);
    socket.onopen = socket.onmessage = socket.onclose = null;
    socket.close();
  }

  function lose(event?: CloseEvent) {
    hangUp();
    after(REDIAL_MS, dial);
    onLost();
    if (event?.code === REVOKED) paired.value = false;
    // A socket never says why it was turned away, but a request to its address does.
    api
      .get(path)
      .catch((error) => onNoRoom(error instanceof ApiError && error.code === "too_many_viewers"));
  }

  function dial() {
    socket = new WebSocket(location.origin.replace(/^http/, "ws") + API + path);
    socket.binaryType = "arraybuffer";
    socket.onopen = () => onOpen?.(socket);
    socket.onclose = lose;
    socket.onmessage = (event) => {
      after(SILENCE_MS, lose);
      onMessage(event, socket);
    };
    after(SILENCE_MS, lose);
  }

  dial();
  return hangUp;
}
