import { t } from "../core/language";
import { Lamp, Notice } from "../ui/Badge";
import { Dialog } from "../ui/Dialog";
import { Explained } from "../ui/Explained";
import { FileButton } from "../ui/FileButton";
import { NumberField, Switch, TextField } from "../ui/fields";
import { useForm } from "../ui/form";
import { onOrOff } from "./PlainSettings";
import { SettingsCard } from "./SettingsCard";
import { changeSettings, type Props, type Values } from "./state";

const MAX_CERTIFICATE_BYTES = 65_536;

export function Fleet({ state }: Props) {
  const { fleet } = state.values;
  const problem = state.fleet_problem;
  return (
    <SettingsCard
      title={t("Fleet")}
      state={state}
      rows={
        fleet
          ? [
              ["fleet", t("Broker"), `${fleet.host}:${fleet.port}`],
              ["fleet", t("User name"), fleet.username ?? "–"],
              ["fleet", t("Encrypt (TLS)"), onOrOff(fleet.tls)],
              ["fleet", t("Accept campaigns"), onOrOff(fleet.accept_assignments)],
            ]
          : [["fleet", t("Report to a fleet"), onOrOff(false)]]
      }
      dialog={(close) => <FleetDialog values={state.values} onClose={close} />}
    >
      {fleet && !state.restart.pending && (
        <Lamp tone={problem ? "warn" : "good"}>
          <Explained
            text={problem ? t("Not connected") : t("Connected")}
            english={problem ?? undefined}
          />
        </Lamp>
      )}
    </SettingsCard>
  );
}

function FleetDialog({
  values: { fleet, name },
  onClose,
}: {
  values: Values;
  onClose: () => void;
}) {
  const [form, bind] = useForm({
    on: true,
    host: fleet?.host ?? "",
    port: (fleet?.port ?? 8883) as number | null,
    username: fleet ? (fleet.username ?? "") : name,
    password: "",
    tls: fleet?.tls ?? true,
    ca_certificate: fleet?.ca_certificate ?? "",
    accept_assignments: fleet?.accept_assignments ?? false,
  });
  const certificate = bind("ca_certificate", t("Private authority's certificate (PEM)"));

  function run() {
    const { on, username, password, ca_certificate, ...others } = form;
    const typed = {
      ...others,
      username: username.trim() || null,
      password: password || undefined,
      ca_certificate: (form.tls && ca_certificate.trim()) || null,
    };
    return changeSettings({ fleet: on ? typed : null });
  }

  const readCertificate = async (file: File) =>
    certificate.onChange(await file.slice(0, MAX_CERTIFICATE_BYTES + 1).text());

  return (
    <Dialog wide title={t("Fleet")} action={{ label: t("Save"), run }} onClose={onClose}>
      <Switch {...bind("on", t("Report to a fleet"))} />
      {form.on && (
        <>
          <div class="columns">
            <TextField {...bind("host", t("Host"))} required placeholder="broker.lab.example" />
            <NumberField {...bind("port", t("Port"))} required min={1} max={65535} />
            <TextField
              {...bind("username", t("User name"))}
              hint={t("The broker expects the backpack's name, {name}.", { name })}
            />
            <TextField
              {...bind("password", t("Password"))}
              secret
              hint={fleet?.has_password ? t("Leave it blank to keep the saved one.") : undefined}
            />
            <Switch {...bind("tls", t("Encrypt (TLS)"))} />
            <Switch
              {...bind("accept_assignments", t("Accept campaigns"))}
              hint={t("The fleet may then create projects and tasks here.")}
            />
          </div>
          {form.tls ? (
            <>
              <TextField {...certificate} rows={3} hint={t("Optional")} />
              <div class="row">
                <FileButton onChoose={readCertificate}>
                  {t("Or choose the certificate's file")}
                </FileButton>
              </div>
            </>
          ) : (
            <Notice tone="warn">
              {t("Without encryption, anyone on the network can read the password.")}
            </Notice>
          )}
        </>
      )}
    </Dialog>
  );
}
