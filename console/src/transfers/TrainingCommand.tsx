import { Check, Copy } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { trainerWords } from "../catalog/trainers";
import { t } from "../core/language";
import { Button } from "../ui/Button";
import type { Job } from "./jobs";

/** How to train on what a finished export or upload has made. Nothing for the full dataset. */
export function TrainingCommand({ job: { kind, trainer, training_command } }: { job: Job }) {
  const text = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState<boolean>();
  if (!trainer || !training_command) return null;

  /** `navigator.clipboard` exists only on https and on loopback, and a tablet is on neither. */
  function copy() {
    if (text.current) getSelection()?.selectAllChildren(text.current);
    setCopied(document.execCommand("copy"));
  }

  return (
    <section class="training stack" aria-label={t("Training command")}>
      <header class="row spread">
        <h3>{t("Training command")}</h3>
        <Button icon={copied ? Check : Copy} onClick={copy}>
          {copied ? t("Copied") : t("Copy")}
        </Button>
      </header>
      {copied === false && (
        <small role="alert">{t("This browser did not copy it. Use its own Copy menu.")}</small>
      )}
      <p class="muted">
        {kind === "upload"
          ? t("Fetch the dataset from its destination, and set DATASET to its folder's full path.")
          : t("Unzip the download into a new folder, and set DATASET to its full path.")}
        <br />
        {trainerWords()[trainer].run}
      </p>
      <pre ref={text} lang="en" translate={false}>
        {training_command
          .split(/( )/)
          .map((word) => (word === " " ? word : <span key={word}>{word}</span>))}
      </pre>
    </section>
  );
}
