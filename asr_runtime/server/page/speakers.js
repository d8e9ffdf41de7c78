// A field for each speaker's name. The transcript keeps its labels, so a name can always be undone.

const LONGEST_NAME = 200;

export class SpeakerNames {
  #names = new Map();

  constructor(element, onRename) {
    Object.assign(this, { element, onRename });
  }

  get isEmpty() {
    return !this.#names.size;
  }

  clear() {
    this.#names.clear();
    this.element.querySelectorAll("label").forEach((label) => label.remove());
    this.element.hidden = true;
  }

  add(speaker) {
    if (!speaker || this.#names.has(speaker)) return;
    this.#names.set(speaker, speaker);
    const field = document.createElement("input");
    Object.assign(field, { maxLength: LONGEST_NAME, placeholder: "Name", autocomplete: "off", dir: "auto" });
    field.oninput = () => {
      this.#names.set(speaker, field.value.trim() || speaker);
      this.onRename(speaker, this.#names.get(speaker));
    };
    this.element.appendChild(document.createElement("label")).append(`Speaker ${speaker}`, field);
    this.element.hidden = false;
  }

  // A JSON transcript, with the names in place of the labels.
  applied(json) {
    return JSON.stringify(JSON.parse(json), (key, value) =>
      key === "speaker" ? (this.#names.get(value) ?? value) : value,
    );
  }
}
