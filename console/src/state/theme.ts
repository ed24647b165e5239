import { SavedStore, Store } from "./store.ts";

type Theme = "light" | "dark";

const systemPrefersDark = matchMedia("(prefers-color-scheme: dark)");
/** Null follows the system. */
const chosen = new SavedStore<Theme | null>("theme", null);

export const theme = new Store<Theme>("light");

const systemTheme = (): Theme => (systemPrefersDark.matches ? "dark" : "light");

function apply(): void {
  const shown = chosen.value ?? systemTheme();
  document.documentElement.dataset.theme = shown;
  theme.set(shown);
}

export function switchTheme(): void {
  const other = theme.value === "dark" ? "light" : "dark";
  chosen.set(other === systemTheme() ? null : other);
}

chosen.subscribe(apply);
systemPrefersDark.addEventListener("change", apply);
apply();
