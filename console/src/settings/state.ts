import { api } from "../core/api";
import type { Schema } from "../core/schema";
import { expectRestart, useAcrossRestarts } from "./restart";

export type SettingsState = Schema<"SettingsState">;
export type Values = SettingsState["values"];
export type Choices = Schema<"SettingsChoices">;
export type Props = { state: SettingsState };

export const useSettings = () => useAcrossRestarts<SettingsState>("/settings", 2000);

export async function changeSettings(change: object): Promise<SettingsState> {
  const state = await api.patch<SettingsState>("/settings", change);
  expectRestart(state.restart);
  return state;
}
