// The shapes that the page's modules share. Times are in seconds.

// As the server writes them. See docs/formats.md.

interface JsonWord {
  start: number;
  end: number;
  text: string;
  probability?: number;
  doubtful?: boolean;
  alternative?: string;
}

interface JsonSegment {
  start: number;
  end: number;
  text: string;
  words?: JsonWord[];
  language?: string | null;
  confidence?: number;
  doubtful?: boolean;
  ends_utterance?: boolean;
  starts_paragraph?: boolean;
  speaker?: string | null;
  model?: string;
}

interface Turn {
  start: number;
  end: number;
  speaker: string;
}

interface JsonTranscript {
  segments: JsonSegment[];
  duration: number;
  language?: string | null;
  language_probability?: number | null;
  warnings?: string[];
  turns?: Turn[];
  source?: string | null;
  source_digest?: string | null;
}

interface ServedModel {
  name: string;
  languages: Record<string, string>;
  language: string;
  has_words: boolean;
}

interface About {
  models: ServedModel[];
  formats: string[];
  most_bytes: number;
  defaults: { diarize: boolean; verify: boolean; fillers: boolean };
}

/** What the user asks of a job, as the fields of its request. */
type Choices = Record<string, string>;

// As the editor holds them. None is ever changed: an edit makes new ones.

/** The segment that a word came in. */
interface SegmentFacts extends Pick<
  JsonSegment,
  "start" | "language" | "confidence" | "doubtful" | "ends_utterance" | "model"
> {
  /** False where the segment had no words of its own, and their times are guesses. */
  isTimed: boolean;
}

/** Offsets in a passage's text. */
interface Stretch {
  from: number;
  to: number;
}

interface Word extends Stretch {
  start: number;
  end: number;
  probability: number;
  doubtful: boolean;
  alternative?: string;
  /** It was typed, and has not been looked for in the recording. */
  isGuess?: boolean;
  origin: SegmentFacts;
}

/** A paragraph of one speaker. */
interface Passage {
  /** Every version of a passage has its own. */
  key: string;
  speaker: string | null;
  text: string;
  words: Word[];
  /** Live words that the server may still change. */
  isTentative?: boolean;
}

interface Details extends Required<Omit<JsonTranscript, "segments">> {
  name: string;
  created: number;
  model: string;
  isDictation: boolean;
  /** Why the text does not reach the end. Empty if it does. */
  unfinished: string;
  /** Set while its recording waits to be transcribed, which any tab may then do. */
  request?: Choices | null;
  /** Where it opens, so that the work goes on from there. */
  lastEdited: Place;
}

interface State extends Details {
  passages: Passage[];
}

interface Place {
  passage: number;
  offset: number;
}

interface Extent {
  from: Place;
  to: Place;
}

/** A stretch of the passage with that index. */
interface Match extends Stretch {
  passage: number;
}

/** A phrase to listen to. As a match, it is its first part. */
interface Doubt extends Match {
  /** One for each passage that it lies in. */
  parts: Match[];
  start: number;
  end: number;
  alternative?: string;
  /** It stays the same through edits elsewhere. */
  identity: string;
}

/** Words that took the place of others, without their marks. */
interface Correction {
  heard: string;
  text: string;
  start: number;
}

// As the browser stores them.

interface Head {
  id: string;
  revision: number;
  details: Details;
  /** The keys of its passages. */
  order: string[];
}

interface Patch {
  id: string;
  isNew: boolean;
  details: Partial<Details>;
  removed: string[];
  added: { passage: Passage; after: string | null; index: number }[];
}

/** A whole file, the server's copy of that for listening, or a part of a dictation as PCM. */
interface RecordingPart {
  id: string;
  kind: "file" | "copy" | "samples";
  firstSample: number;
  blob: Blob;
}

// What an audio worklet has, which TypeScript's own library lacks.

declare const sampleRate: number;
declare function registerProcessor(name: string, processor: new () => AudioWorkletProcessor): void;
declare class AudioWorkletProcessor {
  readonly port: MessagePort;
}
