import { createRoot } from "react-dom/client";
import { App } from "./app.tsx";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/grid.css";
import "./styles/editor.css";
import "./styles/details.css";
import "./styles/figures.css";

createRoot(document.getElementById("root") as HTMLElement).render(<App />);
