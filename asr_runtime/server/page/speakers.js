// A field for each speaker's name. The transcript keeps its labels, so a name can always be undone.

const LONGEST_NAME = 200;

export class SpeakerNames {
  #shown = new Set();

  constructor(element, names, onRename) {
    Object.assign(this, { element, names, onRename });
  }

  get isEmpty() {
    return !this.#shown.size;
  }

  // Returns the speaker's name.
  add(speaker) {
    if (speaker && !this.#shown.has(speaker)) {
      this.#shown.add(speaker);
      this.element.appendChild(document.createElement("label")).append(`Speaker ${speaker}`, this.#field(speaker));
      this.element.hidden = false;
    }
    return this.#name(speaker);
  }

  // A transcript as JSON, with the names in place of the labels.
  applied(transcript) {
    return JSON.stringify(transcript, (key, value) => (key === "speaker" ? this.#name(value) : value));
  }

  #name(speaker) {
    return this.names[speaker] || speaker;
  }

  #field(speaker) {
    const field = document.createElement("input");
    Object.assign(field, { maxLength: LONGEST_NAME, placeholder: "Name", autocomplete: "off", dir: "auto" });
    field.value = this.names[speaker] ?? "";
    field.oninput = () => {
      this.names[speaker] = field.value.trim();
      this.onRename(speaker, this.#name(speaker));
    };
    return field;
  }
}
