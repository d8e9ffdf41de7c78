// Requests to the server, with the key, and failures in words that say what happened.

export const server = {
  key: "",
  onLocked() {},

  async call(path, options = {}) {
    // A header holds bytes, and a key may have any letters.
    const bytes = String.fromCharCode(...new TextEncoder().encode(this.key));
    const headers = this.key ? { Authorization: `Bearer ${bytes}` } : {};
    const response = await fetch(path, { ...options, headers }).catch((error) => {
      throw error.name === "AbortError" ? error : new Error("the server cannot be reached.");
    });
    if (response.ok) return response;
    if (response.status === 401) this.onLocked();
    const { error } = await response.json().catch(() => ({})); // A proxy's errors are not ours.
    const message = error?.message || `The server answered ${response.status}.`;
    throw Object.assign(new Error(message), { status: response.status });
  },

  socket(path, query) {
    const url = new URL(path, location.href.replace(/^http/, "ws"));
    url.search = new URLSearchParams({ ...query, api_key: this.key });
    return new WebSocket(url);
  },
};
