const BYTE_UNITS = ["B", "KB", "MB", "GB", "TB"];

/** 75 is "1:15", and 3675 is "1:01:15". */
export function clock(seconds: number): string {
  const whole = Math.max(0, Math.floor(seconds));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const pad = (value: number) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(whole % 60)}`;
}

/** 75.25 is "1:15.2". */
export function moment(seconds: number): string {
  return `${clock(seconds)}.${Math.floor(Math.max(seconds, 0) * 10) % 10}`;
}

export function dayAndTime(isoTime: string, locale: string): string {
  return new Date(isoTime).toLocaleString(locale, {
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });
}

/** In decimal units, as disks are sold. */
export function bytes(count: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), BYTE_UNITS.length - 1);
  const value = count / 1000 ** power;
  return `${value.toFixed(power > 0 && value < 100 ? 1 : 0)} ${BYTE_UNITS[power]}`;
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** Only a whole take reads 100, and only one with nothing left reads 0. */
export function usedPercent(usedS: number, durationS: number): number {
  if (usedS >= durationS) return 100;
  return usedS > 0 ? Math.min(Math.max(Math.round((100 * usedS) / durationS), 1), 99) : 0;
}
