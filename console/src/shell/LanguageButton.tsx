import { language } from "../core/language";
import { Button } from "../ui/Button";

/** Named in the other language, for the person who cannot read this one. */
export function LanguageButton() {
  const [other, name] =
    language.value === "en" ? (["zh", "中文"] as const) : (["en", "EN"] as const);
  return (
    <Button kind="quiet" onClick={() => (language.value = other)}>
      {name}
    </Button>
  );
}
