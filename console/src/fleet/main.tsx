import "../ui/theme.css";
import { render } from "preact";
import { paired } from "../core/api";
import { Pairing } from "../pairing/Pairing";
import { Toasts } from "../ui/toasts";
import { Fleet } from "./Fleet";

function App() {
  return (
    <>
      {paired.value ? <Fleet /> : <Pairing />}
      <Toasts />
    </>
  );
}

render(<App />, document.body);
