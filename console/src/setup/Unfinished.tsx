import { ListChecks } from "lucide-preact";
import { t } from "../core/language";
import { betweenTakes } from "../core/live";
import { go } from "../core/router";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { goToStep, progress, SETUP } from "./progress";

/** Above the other pages, for somebody who has left the wizard to look at one. */
export function UnfinishedSetup() {
  if (!progress.value?.step || !betweenTakes.value) return null;
  return (
    <Notice>
      {t("The setup of this backpack is not finished.")}
      <div class="row">
        <Button onClick={() => goToStep(null)}>{t("Close the setup")}</Button>
        <Button onClick={() => go(SETUP)}>{t("Continue the setup")}</Button>
      </div>
    </Notice>
  );
}

/** A section of System. */
export function SetupAgain() {
  async function begin() {
    await goToStep("language");
    go(SETUP);
  }
  return (
    <Card title={t("Setup")}>
      <p class="muted">
        {t(
          "It leads from the language to a test take. Every step can be skipped, and nothing is reset.",
        )}
      </p>
      <div class="row">
        <Button icon={ListChecks} disabled={!betweenTakes.value} onClick={begin}>
          {t("Run the setup")}
        </Button>
      </div>
    </Card>
  );
}
