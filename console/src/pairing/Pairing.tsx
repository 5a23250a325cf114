import { useEffect, useState } from "preact/hooks";
import { api, paired, problemOf } from "../core/api";
import { words } from "../core/language";
import { Explained } from "../problems/Explained";
import { explain } from "../problems/explain";
import icon from "../shell/icon.svg";
import { LanguageButton } from "../shell/LanguageButton";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Field } from "../ui/fields";
import "./pairing.css";

const t = words({
  title: ["Pair this browser", "配对此浏览器"],
  how: [
    "Run this command on the machine that serves this page, then scan its QR code or type its digits. A browser pairs only once.",
    "在提供此页面的机器上运行下面的命令，然后扫描二维码或输入数字。每个浏览器只需配对一次。",
  ],
  code: ["Pairing code", "配对码"],
  pair: ["Pair", "配对"],
});

/** The QR code's address ends in `#pair=CODE`. A fragment is never sent, so no log holds it. */
function takeScannedCode(): string | undefined {
  const code = location.hash.match(/^#pair=(\d+)$/)?.[1];
  if (code) location.replace("#/");
  return code;
}

export function Pairing() {
  const [code, setCode] = useState("");
  const [error, setError] = useState<unknown>();

  async function pair(code: string) {
    await api.post("/pair", { code });
    paired.value = true;
  }

  useEffect(() => {
    function pairIfScanned() {
      const scanned = takeScannedCode();
      if (scanned) pair(scanned).catch(setError);
    }
    pairIfScanned();
    addEventListener("hashchange", pairIfScanned);
    return () => removeEventListener("hashchange", pairIfScanned);
  }, []);

  function submit(event: Event) {
    event.preventDefault();
    pair(code).catch(setError);
  }

  return (
    <form class="pairing card" onSubmit={submit}>
      <div class="row spread">
        <img src={icon} alt="" width={40} />
        <LanguageButton />
      </div>
      <h1>{t.title}</h1>
      <p class="muted">{t.how}</p>
      <pre>umi pair --config FILE</pre>
      <Field label={t.code}>
        {(control) => (
          <input
            {...control}
            type="text"
            inputMode="numeric"
            autocomplete="one-time-code"
            maxLength={20}
            required
            value={code}
            onInput={(event) => setCode(event.currentTarget.value)}
          />
        )}
      </Field>
      {error !== undefined && (
        <Notice tone="bad">
          <Explained {...explain(problemOf(error))} />
        </Notice>
      )}
      <Button submit kind="primary">
        {t.pair}
      </Button>
    </form>
  );
}
