// Takes the files that are chosen or dropped.

import { Problem } from "../jobs/server.js";
import { complain } from "./bar.js";
import { field } from "./dom.js";

/** @param {string} id Of a file input. @param {(files: File[]) => void} take */
export function onChosen(id, take) {
  field(id).onchange = () => {
    const files = [...(field(id).files ?? [])];
    field(id).value = "";
    if (files.length) take(files);
  };
}

/** @param {(files: File[]) => void} take */
export function onDropped(take) {
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type !== "drop") return;
      const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
      const folders = items.filter((item) => item.webkitGetAsEntry()?.isDirectory);
      take(items.flatMap((item) => (folders.includes(item) ? [] : (item.getAsFile() ?? []))));
      for (const folder of folders) {
        complain(new Problem("It is a folder. Drop the files in it."), folder.getAsFile()?.name);
      }
    });
  }
}
