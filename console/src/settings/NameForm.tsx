import { ExternalLink } from "lucide-preact";
import { useState } from "preact/hooks";
import { type Problem, problemOf } from "../core/api";
import { t } from "../core/language";
import { betweenTakes } from "../core/live";
import { route } from "../core/router";
import { carryOver } from "../pairing/carryOver";
import { Notice } from "../ui/Badge";
import { Button, LinkButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Failure } from "../ui/Explained";
import { TextField } from "../ui/fields";
import { Loaded } from "../ui/Loaded";
import { RestartNotice } from "./RestartNotice";
import { Fixed, fixedWords } from "./SettingsCard";
import { changeSettings, type Props, useSettings } from "./state";
import "./settings.css";

/** With nothing around it, for the wizard. */
export function NameForm() {
  return (
    <Loaded resource={useSettings()}>
      {(state) => (
        <>
          <RestartNotice restart={state.restart} />
          <Name state={state} />
          {state.fixed.includes("name") && <small>{fixedWords(state.file)}</small>}
        </>
      )}
    </Loaded>
  );
}

export function Name({ state: { values, fixed } }: Props) {
  const [typed, setTyped] = useState<string>();
  const [problem, setProblem] = useState<Problem>();
  const [newAddress, setNewAddress] = useState<string>();
  const name = (typed ?? values.name).trim();
  if (fixed.includes("name"))
    return (
      <p>
        <b>{values.name}</b> <Fixed />
      </p>
    );

  async function rename() {
    const goesByName = location.hostname === `${values.name}.local`.toLowerCase();
    const linkTo = goesByName && (await carryOver());
    await changeSettings({ name });
    setTyped(undefined);
    if (linkTo) setNewAddress(linkTo(`${name}.local`.toLowerCase(), ...route.value));
  }

  function submit(event: Event) {
    event.preventDefault();
    setProblem(undefined);
    rename().catch((error) => setProblem(problemOf(error)));
  }

  return (
    <>
      <form class="stack" onSubmit={submit}>
        <TextField
          label={t("Backpack's name")}
          hint={t("English letters, digits and hyphens. Give each backpack its own.")}
          maxLength={28}
          value={typed ?? values.name}
          onChange={setTyped}
        />
        {name !== values.name && <Consequences inFleet={!!values.fleet} />}
        <Failure problem={problem} />
        <Button submit kind="primary" disabled={name === values.name || !betweenTakes.value}>
          {t("Rename")}
        </Button>
      </form>
      {newAddress && (
        <Dialog
          title={t("The backpack has a new address")}
          onClose={() => setNewAddress(undefined)}
        >
          <p>{t("Once it has restarted, go on there. This browser stays paired.")}</p>
          <LinkButton kind="primary" icon={ExternalLink} href={newAddress}>
            {new URL(newAddress).host}
          </LinkButton>
        </Dialog>
      )}
    </>
  );
}

function Consequences({ inFleet }: { inFleet: boolean }) {
  return (
    <Notice tone="warn">
      <ul class="consequences">
        <li>
          {t(
            "The .local address and the hotspot take the new name. A hotspot that is in use does so the next time it starts.",
          )}
        </li>
        <li>
          {t(
            "A task that was uploaded before starts a new dataset at its destination, without the takes that are archived.",
          )}
        </li>
        {inFleet && (
          <li>
            {t(
              "The fleet lists it as another backpack, and its broker needs an account under the new name.",
            )}
          </li>
        )}
      </ul>
    </Notice>
  );
}
