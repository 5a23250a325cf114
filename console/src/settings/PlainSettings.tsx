/** The cards whose settings are one field each. */

import type { ComponentChildren } from "preact";
import { api, changesTo } from "../core/api";
import { t } from "../core/language";
import { useResource } from "../core/resource";
import { Dialog } from "../ui/Dialog";
import { NumberField, SelectField, Switch, TextField } from "../ui/fields";
import { type Bind, itemsIn, useForm } from "../ui/form";
import { Loaded } from "../ui/Loaded";
import { SettingsCard } from "./SettingsCard";
import { type Choices, changeSettings, type Props, type Values } from "./state";

const AUTO = "auto";

const labels = () => ({
  disk_limit_percent: t("Disk limit (%)"),
  prepared_cache_gb: t("Cache of prepared videos (GB)"),
  export_workers: t("Export workers"),
  export_encoder: t("Video encoder"),
  prepare_between_takes: t("Prepare videos between takes"),
  sound_card: t("Sound output"),
  headset_announce: t("Announce the backpack to headsets"),
  host_names: t("More host names"),
});

type Setting = keyof ReturnType<typeof labels>;
type Form = ReturnType<typeof formOf>;
type BindSetting = <Key extends Setting>(
  key: Key,
) => ReturnType<Bind<Pick<Form, Key>>> & { disabled: boolean };
type CardProps = Props & {
  title: string;
  shown: Partial<Record<Setting, ComponentChildren>>;
  fields: (bind: BindSetting) => ComponentChildren;
};

const formOf = (values: Values) => ({
  ...values,
  disk_limit_percent: values.disk_limit_percent as number | null,
  prepared_cache_gb: values.prepared_cache_gb as number | null,
  sound_card: values.sound_card ?? "",
  host_names: values.host_names.join(", "),
});

export const onOrOff = (on: boolean) => (on ? t("On") : t("Off"));
export const useChoices = () => useResource(() => api.get<Choices>("/settings/choices"), []);

function WithChoices({ children }: { children: (choices: Choices) => ComponentChildren }) {
  return <Loaded resource={useChoices()}>{children}</Loaded>;
}

function PlainCard({ shown, ...props }: CardProps) {
  return (
    <SettingsCard
      {...props}
      rows={Object.entries(shown).map(([key, value]) => [key, labels()[key as Setting], value])}
      dialog={(close) => <PlainDialog {...props} onClose={close} />}
    />
  );
}

function PlainDialog(props: Omit<CardProps, "shown"> & { onClose: () => void }) {
  const { values, fixed } = props.state;
  const [form, bind] = useForm(formOf(values));

  function run() {
    const { sound_card, host_names, ...others } = changesTo(formOf(values), form);
    return changeSettings({
      ...others,
      sound_card: sound_card === "" ? null : sound_card,
      host_names: host_names === undefined ? undefined : itemsIn(host_names),
    });
  }

  return (
    <Dialog title={props.title} action={{ label: t("Save"), run }} onClose={props.onClose}>
      {props.fields((key) => ({ ...bind(key, labels()[key]), disabled: fixed.includes(key) }))}
    </Dialog>
  );
}

export function Space({ state }: Props) {
  const { disk_limit_percent, prepared_cache_gb } = state.values;
  return (
    <PlainCard
      title={t("Disk space")}
      state={state}
      shown={{ disk_limit_percent, prepared_cache_gb }}
      fields={(bind) => (
        <>
          <NumberField
            {...bind("disk_limit_percent")}
            hint={t("No take starts on a disk this full.")}
            min={1}
            max={100}
            step="any"
          />
          <NumberField
            {...bind("prepared_cache_gb")}
            hint={t("It makes exports quick, and gives way when takes need the room.")}
            min={0.1}
            step="any"
          />
        </>
      )}
    />
  );
}

export function Exporting({ state }: Props) {
  const { export_workers, export_encoder, prepare_between_takes } = state.values;
  const encoderName = (name: string) => (name === AUTO ? t("The best that works") : name);
  return (
    <PlainCard
      title={t("Preparing exports")}
      state={state}
      shown={{
        export_workers: export_workers ?? t("One for each core"),
        export_encoder: encoderName(export_encoder),
        prepare_between_takes: onOrOff(prepare_between_takes),
      }}
      fields={(bind) => (
        <WithChoices>
          {({ cores, encoders }) => (
            <>
              <NumberField
                {...bind("export_workers")}
                hint={t("Leave it blank for one on each of the {cores} cores.", { cores })}
                min={1}
                max={cores}
              />
              <SelectField
                {...bind("export_encoder")}
                options={[...new Set([AUTO, ...encoders, export_encoder])].map((name) => [
                  name,
                  encoderName(name),
                ])}
              />
              <Switch {...bind("prepare_between_takes")} />
            </>
          )}
        </WithChoices>
      )}
    />
  );
}

export function Sound({ state }: Props) {
  const { sound_card } = state.values;
  const hasOwnPlayer = state.fixed.includes("sound_card");
  const usual = hasOwnPlayer ? t("A custom program") : t("The system's default");
  const cardsAmong = ({ sound_cards }: Choices) => {
    const absent = sound_card && [sound_card, t("{name} (not connected)", { name: sound_card })];
    const present = sound_cards.map(({ id, name }) => [id, `${name} (${id})`]);
    return [
      ...new Map([["", usual], ...(absent ? [absent] : []), ...present] as [string, string][]),
    ];
  };
  return (
    <PlainCard
      title={t("Speaker")}
      state={state}
      shown={{ sound_card: sound_card ?? usual }}
      fields={(bind) => (
        <WithChoices>
          {(choices) => (
            <SelectField
              {...bind("sound_card")}
              hint={t("Pairing codes are spoken there too, so try it under Voice.")}
              options={cardsAmong(choices)}
            />
          )}
        </WithChoices>
      )}
    />
  );
}

export function Addresses({ state }: Props) {
  const { headset_announce, host_names } = state.values;
  return (
    <PlainCard
      title={t("Addresses")}
      state={state}
      shown={{
        headset_announce: onOrOff(headset_announce),
        host_names: host_names.join(", ") || "–",
      }}
      fields={(bind) => (
        <>
          <Switch
            {...bind("headset_announce")}
            hint={t("For a headset app that looks for the backpack's address.")}
          />
          <TextField
            {...bind("host_names")}
            hint={t("Names that your network gives the backpack, with commas between them.")}
            placeholder="pack-1.lab.example"
          />
        </>
      )}
    />
  );
}
