import { LANGUAGES, languageName } from "../core/catalogue";
import { language, t } from "../core/language";
import { Button } from "./Button";

/** Each language is named in itself, for the person who cannot read the one that shows. */
export function LanguageSwitch() {
  if (LANGUAGES.length > 2) {
    return (
      <select
        class="languages"
        aria-label={t("Language")}
        value={language.value}
        onChange={(event) => (language.value = event.currentTarget.value)}
      >
        {LANGUAGES.map((each) => (
          <option key={each} value={each}>
            {languageName(each)}
          </option>
        ))}
      </select>
    );
  }
  const other = LANGUAGES.find((each) => each !== language.value) ?? "en";
  return (
    <Button kind="quiet" onClick={() => (language.value = other)}>
      {other === "en" ? "EN" : languageName(other)}
    </Button>
  );
}
