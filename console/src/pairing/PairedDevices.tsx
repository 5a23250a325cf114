import { KeyRound, Pencil, Unlink } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, paired } from "../core/api";
import { locale, t } from "../core/language";
import { useResource } from "../core/resource";
import type { Schema } from "../core/schema";
import { Badge, Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/fields";
import { Loaded } from "../ui/Loaded";
import { Table } from "../ui/Table";
import { useDialog } from "../ui/useDialog";
import { AskForCode, CodeField, MAX_NAME } from "./Code";

type Device = Schema<"PairedDevice">;
type Props = { device: Device; onClose: () => void };

const POLL_MS = 5000; // for what pairs elsewhere
const MOST_SHOWN = 500;

const kindOf = ({ kind, browser }: Device) =>
  kind === "script" ? t("Script") : browser.replace(" on ", " · ") || t("Browser");

const when = (time: string) =>
  new Date(time).toLocaleString(locale(), { dateStyle: "medium", timeStyle: "short" });

export function PairedDevices() {
  const list = useResource(
    () => api.get<Schema<"PairedDevices">>("/paired", { limit: MOST_SHOWN }),
    [],
    () => POLL_MS,
  );
  const dialog = useDialog();
  const [token, setToken] = useState("");
  function close() {
    dialog.close();
    list.reload();
  }

  const row = (device: Device) => (
    <tr key={device.id}>
      <th>
        {device.name} {device.this_one && <Badge tone="info">{t("This one")}</Badge>}
      </th>
      <td>{kindOf(device)}</td>
      <td>{when(device.paired_at)}</td>
      <td>
        <div class="row">
          <Button
            icon={Pencil}
            label={t("Rename {name}", { name: device.name })}
            onClick={() => dialog.open(<Rename device={device} onClose={close} />)}
          />
          <Button
            icon={Unlink}
            onClick={() => dialog.open(<Revoke device={device} onClose={close} />)}
          >
            {t("Revoke")}
          </Button>
        </div>
      </td>
    </tr>
  );
  const newToken = (
    <Button
      icon={KeyRound}
      onClick={() => dialog.open(<NewToken onMade={setToken} onClose={close} />)}
    >
      {t("New token for a script")}
    </Button>
  );
  return (
    <Card title={t("Paired devices")} class="paired" aside={list.value?.required && newToken}>
      <Loaded resource={list}>
        {({ items, required }) => (
          <>
            <p class="muted">
              {required
                ? t("To pair another browser, open this address in it, and stand at the rig.")
                : t("Only this machine can reach the console, so nothing needs to be paired.")}
            </p>
            {items.length > 0 && (
              <Table headings={[t("Name"), t("Kind"), t("Paired"), ""]}>{items.map(row)}</Table>
            )}
          </>
        )}
      </Loaded>
      {dialog.shown}
      {token && (
        <Dialog title={t("Token")} onClose={() => setToken("")}>
          <p>{t("Copy the token now. It is not shown again, and it gives full access.")}</p>
          <code class="new-token">{token}</code>
        </Dialog>
      )}
    </Card>
  );
}

function NameField(props: { value: string; onChange: (name: string) => void }) {
  return <TextField {...props} label={t("Name")} required maxLength={MAX_NAME} />;
}

function Rename({ device, onClose }: Props) {
  const [name, setName] = useState(device.name);
  const run = () => api.patch(`/paired/${device.id}`, { name });
  return (
    <Dialog
      title={t("Rename {name}", { name: device.name })}
      action={{ label: t("Save"), run }}
      onClose={onClose}
    >
      <NameField value={name} onChange={setName} />
    </Dialog>
  );
}

function Revoke({ device, onClose }: Props) {
  async function run() {
    await api.delete(`/paired/${device.id}`);
    if (device.this_one) paired.value = false;
  }
  return (
    <Dialog
      title={t("Revoke {name}?", { name: device.name })}
      action={{ label: t("Revoke"), run, danger: true }}
      onClose={onClose}
    >
      {device.this_one && <Notice tone="warn">{t("That is the browser you are using.")}</Notice>}
      <p>{t("It loses its access at once. To get it back, somebody must be at the rig.")}</p>
    </Dialog>
  );
}

function NewToken({ onMade, onClose }: { onMade: (token: string) => void; onClose: () => void }) {
  const [name, setName] = useState("");
  const [code, setCode] = useState("");
  const run = async () =>
    onMade((await api.post<Schema<"NewToken">>("/tokens", { name, code })).token);
  return (
    <Dialog
      title={t("New token for a script")}
      action={{ label: t("Create"), run }}
      onClose={onClose}
    >
      <NameField value={name} onChange={setName} />
      <AskForCode />
      <CodeField value={code} onChange={setCode} />
    </Dialog>
  );
}
