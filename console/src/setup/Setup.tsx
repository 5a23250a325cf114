import { ArrowLeft, ArrowRight, Check, Wifi } from "lucide-preact";
import type { FunctionComponent } from "preact";
import { useRef } from "preact/hooks";
import { t } from "../core/language";
import { betweenTakes, type PageProps } from "../core/live";
import { go } from "../core/router";
import { Button } from "../ui/Button";
import { toast, toastError } from "../ui/toasts";
import { CalibrationStep } from "./CalibrationStep";
import { DevicesStep } from "./DevicesStep";
import { goToStep, progress, type Step } from "./progress";
import { DiskStep, LanguageStep, NameStep, NetworkStep } from "./SettingSteps";
import { TaskStep } from "./TaskStep";
import { TestTakeStep } from "./TestTakeStep";
import { SetupAgain } from "./Unfinished";
import "./setup.css";

const STEPS: Record<Step, { name: () => string; View: FunctionComponent<PageProps> }> = {
  language: { name: () => t("Language"), View: LanguageStep },
  name: { name: () => t("Name"), View: NameStep },
  disk: { name: () => t("Data disk"), View: DiskStep },
  devices: { name: () => t("Devices"), View: DevicesStep },
  calibration: { name: () => t("Calibration"), View: CalibrationStep },
  task: { name: () => t("First task"), View: TaskStep },
  test_take: { name: () => t("Test take"), View: TestTakeStep },
  network: { name: () => t("Network"), View: NetworkStep },
};
const ORDER = Object.keys(STEPS) as Step[];

async function closeAndGo(...path: string[]) {
  await goToStep(null);
  go(...path);
}

export function Setup(props: PageProps) {
  const step = progress.value?.step;
  const warnedAt = useRef<Step>(undefined);
  if (!step) return <div class="page">{progress.value && <SetupAgain />}</div>;
  const { name, View } = STEPS[step];
  const place = ORDER.indexOf(step);
  const [before, after] = [ORDER[place - 1], ORDER[place + 1]];
  const disabled = !betweenTakes.value;

  /** What was typed and not saved is left behind only after a warning. */
  async function goOn(next: Step) {
    const save = document.querySelector(".setup form > [type=submit]:enabled")?.textContent;
    if (!save || warnedAt.current === next) return goToStep(next);
    warnedAt.current = next;
    toast(t("That is not saved yet. Press “{save}”, or Next again to skip it.", { save }), "warn");
  }

  return (
    <div class="page setup">
      <nav aria-label={t("Setup")}>
        {ORDER.map((each, index) => (
          <button
            key={each}
            type="button"
            aria-current={each === step && "step"}
            disabled={disabled}
            onClick={() => goToStep(each).catch(toastError)}
          >
            <i aria-hidden>{index + 1}</i>
            <span>{STEPS[each].name()}</span>
          </button>
        ))}
      </nav>
      <div key={step} class="stack">
        <h1>{name()}</h1>
        <View {...props} />
      </div>
      <footer class="row">
        {after && (
          <Button kind="quiet" disabled={disabled} onClick={() => closeAndGo("monitor")}>
            {t("Close the setup")}
          </Button>
        )}
        {before && (
          <Button
            icon={ArrowLeft}
            about={step}
            disabled={disabled}
            onClick={() => goToStep(before)}
          >
            {t("Back")}
          </Button>
        )}
        {after ? (
          <Button
            kind="primary"
            icon={ArrowRight}
            about={step}
            disabled={disabled}
            onClick={() => goOn(after)}
          >
            {t("Next")}
          </Button>
        ) : (
          <>
            <Button icon={Wifi} onClick={() => closeAndGo("system", "network")}>
              {t("Finish, and join Wi-Fi")}
            </Button>
            <Button kind="primary" icon={Check} onClick={() => closeAndGo("monitor")}>
              {t("Finish")}
            </Button>
          </>
        )}
      </footer>
    </div>
  );
}
