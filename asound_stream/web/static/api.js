// The token stays in this tab and goes in a header. No cookie means nothing for another site to borrow.

export class Refused extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const remember = (token) => sessionStorage.setItem("token", token);

export const query = (parameters) =>
  new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));

async function request(method, path, parameters, body) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${path}?${query(parameters)}`, {
    method,
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: body && JSON.stringify(body),
  }).catch(() => Promise.reject(new Refused(0, "the server does not answer")));
  if (response.ok) return response;
  const { detail = response.statusText } = await response.json().catch(() => ({}));
  throw new Refused(response.status, detail);
}

export async function call(method, path, parameters = {}, body) {
  const response = await request(method, path, parameters, body);
  return response.status === 204 ? null : response.json();
}

export const get = (path, parameters) => call("GET", path, parameters);

/** Null if there is no such thing. */
export const find = (path, parameters) =>
  get(path, parameters).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

export async function download(path, parameters) {
  const href = URL.createObjectURL(await (await request("GET", path, parameters)).blob());
  Object.assign(document.createElement("a"), { href, download: path }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
