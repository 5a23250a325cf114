import { Pencil } from "lucide-preact";
import { api } from "../core/api";
import { t } from "../core/language";
import type { Schema } from "../core/schema";
import { Badge, Lamp, Notice } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Dialog } from "../ui/Dialog";
import { ChoiceField, NumberField, SelectField, TextField } from "../ui/fields";
import { itemsIn, useForm } from "../ui/form";
import { Table } from "../ui/Table";
import { useDialog } from "../ui/useDialog";
import { askFor, type State } from "./changes";
import { roleNames, stateOf } from "./words";

type Link = Schema<"NetworkLink">;

export function Links({ state, locked }: { state: State; locked: boolean }) {
  const { shown, open, close } = useDialog();
  return (
    <Card title={t("Network")} aside={state.local_name && <strong>{state.local_name}</strong>}>
      <Table class="links" headings={[t("Link"), t("State"), t("IP address"), ""]}>
        {state.links.map((link) => {
          const [tone, words] = stateOf(link);
          return (
            <tr key={link.name}>
              <td>
                {link.wireless && link.role === "site" ? t("Wi-Fi") : roleNames()[link.role]}{" "}
                {link.name === state.arrived_by && <Badge tone="info">{t("This device")}</Badge>}
                <small>
                  {link.name}
                  {link.ssid && " · "}
                  <bdi>{link.ssid}</bdi>
                </small>
              </td>
              <td>
                <Lamp tone={tone}>{words}</Lamp>
              </td>
              <td>
                {link.addresses.map((address) => address.split("/")[0]).join(", ") || "–"}
                {link.gateway && <small>{t("Gateway {address}", { address: link.gateway })}</small>}
              </td>
              <td>
                {link.roles.length > 0 && (
                  <Button
                    icon={Pencil}
                    label={t("Change {link}", { link: link.name })}
                    disabled={locked || ["unmanaged", "unavailable"].includes(link.state)}
                    onClick={() => open(<CableDialog {...{ link, state }} onClose={close} />)}
                  />
                )}
              </td>
            </tr>
          );
        })}
      </Table>
      {shown}
    </Card>
  );
}

function CableDialog({ link, state, onClose }: { link: Link; state: State; onClose: () => void }) {
  const [address = "", prefix = "24"] = link.addresses[0]?.split("/") ?? [];
  const [form, bind] = useForm({
    role: link.role,
    method: link.static && link.role === "site" ? "static" : "dhcp",
    address,
    prefix: Number(prefix) as number | null,
    gateway: link.gateway ?? "",
    dns: link.dns.join(", "),
  });
  const isStatic = form.role === "site" && form.method === "static";

  function run() {
    const fixed = {
      address: form.address.trim(),
      prefix: form.prefix,
      gateway: form.gateway.trim() || null,
      dns: itemsIn(form.dns),
    };
    const body = { role: form.role, static: isStatic ? fixed : null };
    const hosts = link.name === state.arrived_by ? [body.static?.address, state.local_name] : [];
    return askFor(() => api.put(`/network/wired/${encodeURIComponent(link.name)}`, body), {
      hosts,
    });
  }

  return (
    <Dialog
      title={t("Change {link}", { link: link.name })}
      action={{ label: t("Apply"), run }}
      onClose={onClose}
    >
      <SelectField
        {...bind("role", t("This cable leads to"))}
        options={link.roles.map((role) => [role, roleNames()[role]])}
      />
      {form.role === "tablet" && (
        <Notice>
          {t("The backpack gives the tablet an address. On the tablet, open 192.168.45.1.")}
        </Notice>
      )}
      {form.role === "site" && (
        <ChoiceField
          {...bind("method", t("How it gets its address"))}
          options={[
            ["dhcp", t("Automatically (DHCP)")],
            ["static", t("Static address")],
          ]}
        />
      )}
      {isStatic && (
        <div class="address-fields">
          <TextField {...bind("address", t("IP address"))} placeholder="192.168.1.20" required />
          <NumberField
            {...bind("prefix", t("Prefix length"))}
            hint={t("24 stands for 255.255.255.0.")}
            min={8}
            max={30}
            required
          />
          <TextField {...bind("gateway", t("Gateway"))} />
          <TextField {...bind("dns", t("DNS servers"))} />
        </div>
      )}
    </Dialog>
  );
}
