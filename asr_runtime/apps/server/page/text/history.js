// A transcript's state, with those before and after it for undo and redo.

const MOST_STEPS = 500;

/** @typedef {{state: State, selection: Extent}} Step */

export class History {
  /** @type {Step[]} */ #past = [];
  /** @type {Step[]} */ #future = [];

  /** @param {State} state @param {() => void} onChange */
  constructor(state, onChange) {
    this.state = state;
    this.onChange = onChange;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** @param {State} state @param {Extent} selection Where it was before. @param {boolean} goesOn With the last step. */
  edit(state, selection, goesOn = false) {
    if (!goesOn) this.#past = [...this.#past.slice(1 - MOST_STEPS), { state: this.state, selection }];
    this.#future = [];
    this.#become(state);
  }

  /**
   * A change that is not the user's, such as new speech. No undo takes it back.
   * @param {(state: State) => State} change
   */
  receive(change) {
    for (const step of [...this.#past, ...this.#future]) step.state = change(step.state);
    this.#become(change(this.state));
  }

  /** Another tab's version. An undo from here would take back that tab's work too. @param {State} state */
  restart(state) {
    [this.#past, this.#future] = [[], []];
    this.#become(state);
  }

  /** Gives the selection to go back to. @param {Extent} selection */
  undo(selection) {
    return this.#move(this.#past, this.#future, selection);
  }

  /** @param {Extent} selection */
  redo(selection) {
    return this.#move(this.#future, this.#past, selection);
  }

  /** @param {Step[]} from @param {Step[]} to @param {Extent} selection */
  #move(from, to, selection) {
    const step = from.pop();
    if (!step) return null;
    to.push({ state: this.state, selection });
    this.#become(step.state);
    return step.selection;
  }

  /** @param {State} state */
  #become(state) {
    this.state = state;
    this.onChange();
  }
}
