import { Check, Pencil, X } from "lucide-preact";
import { useState } from "preact/hooks";
import { t as forms } from "../catalog/words";
import { api } from "../core/api";
import type { Schema } from "../core/schema";
import { stored } from "../core/stored";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Switch, TextField } from "../ui/fields";
import { toast, toastError } from "../ui/toasts";
import { useDialog } from "../ui/useDialog";
import { useKeys } from "./keys";
import { t } from "./words";

type Episode = Schema<"Episode">;

const movesOn = stored("review.movesOn", false);

export function Review({ episode, onNext }: { episode: Episode; onNext: () => void }) {
  const [typed, setTyped] = useState<string>();
  const { shown, open, close } = useDialog();
  const { review } = episode;
  const note = typed ?? review?.note ?? "";
  const save = (changed: Schema<"Review"> | null) =>
    api.patch(`/episodes/${episode.id}`, { review: changed });

  async function judge(verdict: Schema<"Verdict">) {
    await save({ verdict, note });
    if (!movesOn.value) return;
    toast(t[`${verdict}ed`](episode.number), verdict === "pass" ? "good" : "warn");
    onNext();
  }

  useKeys({ P: () => judge("pass").catch(toastError), F: () => judge("fail").catch(toastError) });
  return (
    <section class="card review" aria-label={t.review}>
      <div class="instruction">
        <p class="prose">{episode.instruction}</p>
        <Button
          kind="quiet"
          icon={Pencil}
          label={t.correct}
          onClick={() => open(<InstructionDialog episode={episode} onClose={close} />)}
        />
      </div>
      <div class="verdicts" data-verdict={review?.verdict}>
        <Button icon={Check} onClick={() => judge("pass")}>
          {t.pass}
        </Button>
        <Button icon={X} onClick={() => judge("fail")}>
          {t.fail}
        </Button>
      </div>
      <TextField
        label={t.note}
        placeholder={review ? "" : t.noteHint}
        rows={2}
        maxLength={4000}
        value={note}
        onChange={setTyped}
      />
      {review && note.trim() !== review.note && (
        <Button kind="primary" onClick={() => save({ ...review, note })}>
          {t.saveNote}
        </Button>
      )}
      <Switch label={t.movesOn} value={movesOn.value} onChange={(on) => (movesOn.value = on)} />
      {review && (
        <Button kind="quiet" onClick={() => save(null)}>
          {t.clearVerdict}
        </Button>
      )}
      {shown}
    </section>
  );
}

function InstructionDialog({ episode, onClose }: { episode: Episode; onClose: () => void }) {
  const [text, setText] = useState(episode.instruction);
  const run = () => api.patch(`/episodes/${episode.id}`, { instruction: text.trim() || null });
  return (
    <Dialog title={t.correct} action={{ label: forms.save, run }} onClose={onClose}>
      <TextField
        label={forms.instruction}
        hint={t.correctHint}
        rows={4}
        maxLength={4000}
        value={text}
        onChange={setText}
      />
    </Dialog>
  );
}
