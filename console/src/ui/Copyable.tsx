import { Check, Copy } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { t } from "../core/language";
import { Button } from "./Button";

type Props = { heading: ComponentChildren; text: string; children?: ComponentChildren };

/** Text for a terminal or a file, with a button that copies it. Children go between the two. */
export function Copyable({ heading, text, children }: Props) {
  const shown = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState<boolean>();
  useEffect(() => setCopied(undefined), [text]);

  /** `navigator.clipboard` exists only on https and on loopback, and a tablet is on neither. */
  function copy() {
    if (shown.current) getSelection()?.selectAllChildren(shown.current);
    setCopied(document.execCommand("copy"));
  }

  return (
    <>
      <header class="row spread">
        {heading}
        <Button icon={copied ? Check : Copy} onClick={copy}>
          {copied ? t("Copied") : t("Copy")}
        </Button>
      </header>
      {copied === false && (
        <small role="alert">{t("This browser did not copy it. Use its own Copy menu.")}</small>
      )}
      {children}
      <pre ref={shown} class="copyable" lang="en" translate={false}>
        {text
          .split(/(\s+)/)
          .map((word, place) => (word.trim() ? <span key={place}>{word}</span> : word))}
      </pre>
    </>
  );
}
