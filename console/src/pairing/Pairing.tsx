import { useEffect, useState } from "preact/hooks";
import { api, type Problem, paired, problemOf } from "../core/api";
import { t } from "../core/language";
import { Button } from "../ui/Button";
import { Failure } from "../ui/Explained";
import { TextField } from "../ui/fields";
import icon from "../ui/icon.svg";
import { LanguageSwitch } from "../ui/LanguageSwitch";
import { firstWrongField } from "../ui/validity";
import { AskForCode, CodeField, MAX_NAME } from "./Code";
import { ticketProblem } from "./carryOver";
import "./pairing.css";

/** The QR code's address ends in `#pair=CODE`. A fragment is never sent, so no log holds it. */
function takeScannedCode(): string | undefined {
  const code = location.hash.match(/^#pair=(\d+)$/)?.[1];
  if (code) location.replace("#/");
  return code;
}

/** A fleet's server has no rig, so only `umi pair` gives its codes. */
export function Pairing({ hasRig }: { hasRig?: boolean }) {
  const [name, setName] = useState("");
  const [code, setCode] = useState("");
  const [error, setError] = useState<Problem | undefined>(ticketProblem.peek());

  async function pair(code: string) {
    await api.post("/pair", { code, name: name.trim() || null }).then(
      () => (paired.value = true),
      (failure) => setError(problemOf(failure)),
    );
  }

  useEffect(() => {
    ticketProblem.value = undefined;
    function pairIfScanned() {
      const scanned = takeScannedCode();
      if (scanned) pair(scanned);
    }
    pairIfScanned();
    addEventListener("hashchange", pairIfScanned);
    return () => removeEventListener("hashchange", pairIfScanned);
  }, []);

  function submit(event: Event & { currentTarget: HTMLFormElement }) {
    event.preventDefault();
    const wrong = firstWrongField(event.currentTarget);
    if (wrong) setError(wrong);
    else pair(code);
  }

  return (
    <form class="pairing card" noValidate onSubmit={submit}>
      <div class="row spread">
        <img src={icon} alt="" width={40} />
        <LanguageSwitch />
      </div>
      <h1>{t("Pair this browser")}</h1>
      {hasRig ? (
        <AskForCode />
      ) : (
        <p class="muted">
          {t(
            "Run this command on the machine that serves this page, then scan its QR code or type its digits. A browser pairs only once.",
          )}
        </p>
      )}
      {!hasRig && <pre>umi pair --config FILE</pre>}
      <CodeField value={code} onChange={setCode} />
      <TextField
        label={t("A name for this device")}
        hint={t("Optional. It tells this one from the others that are paired.")}
        maxLength={MAX_NAME}
        value={name}
        onChange={setName}
      />
      <Failure problem={error} />
      <Button submit kind="primary">
        {t("Pair")}
      </Button>
      {hasRig && (
        <small>{t("On the backpack's terminal, “sudo umi pair” shows a code too.")}</small>
      )}
    </form>
  );
}
