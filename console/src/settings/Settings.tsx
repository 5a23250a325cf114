import { api } from "../core/api";
import { t } from "../core/language";
import { Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Loaded } from "../ui/Loaded";
import { CameraSources } from "./CameraSources";
import { Fleet } from "./FleetSettings";
import { Machine } from "./Machine";
import { Name } from "./NameForm";
import { Addresses, Exporting, Sound, Space } from "./PlainSettings";
import { RestartNotice } from "./RestartNotice";
import { fixedWords } from "./SettingsCard";
import { useSettings } from "./state";

/** The System section. */
export function Settings() {
  const settings = useSettings();
  const discard = () => api.delete("/settings/unusable").then(settings.reload);
  return (
    <Loaded resource={settings}>
      {(state) => (
        <>
          <RestartNotice restart={state.restart} />
          {state.unusable.length > 0 && (
            <Notice tone="warn">
              {t(
                "These stored settings are damaged or come from a newer version, and are not in force: {names}. Check the values below.",
                { names: state.unusable.join(", ") },
              )}
              <Button onClick={discard}>{t("Forget them")}</Button>
            </Notice>
          )}
          <div class="settings">
            <Card title={t("Name")}>
              <Name state={state} />
            </Card>
            <Sound state={state} />
            <Addresses state={state} />
            <Space state={state} />
            <Exporting state={state} />
            <Fleet state={state} />
            <CameraSources state={state} />
          </div>
          <Machine />
          {state.fixed.length > 0 && <p class="muted">{fixedWords(state.file)}</p>}
        </>
      )}
    </Loaded>
  );
}
