// The token, and the controls.

import { $, on, run, write } from "./dom.js";
import { labelSlider, SLIDERS } from "./policy.js";
import { SCENES } from "./scenes.js";
import { Stage } from "./stage.js";

const HINT = "Each message pushes the deadline back, and so does typing. Pick a scene, or write below.";
const TYPING_EVERY_MS = 700;

const sceneButtons = document.querySelectorAll("[data-scene]");
let stage;

/** Begins a new conversation, and plays a scene in it if one is named. */
async function start(name) {
  const scene = SCENES[name];
  stage?.conversation.end();
  const next = (stage = new Stage(sessionStorage.token, scene));
  for (const button of sceneButtons) button.ariaCurrent = button.dataset.scene === name ? "true" : null;
  write($("caption"), scene?.caption ?? HINT);
  await next.follow(() => {
    $("login").hidden = true;
    $("main").hidden = false;
    const isEditing = document.activeElement === $("policy-json");
    if (scene) run(scene.play(next));
    else if (!isEditing && matchMedia("(pointer: fine)").matches) $("text").focus({ preventScroll: true });
  });

  sessionStorage.removeItem("token");
  // A token that has stopped working means another process, whose page says where its token is.
  if (!$("main").hidden) return location.reload();
  askForToken();
  throw new Error("That is not this service's control token.");
}

function askForToken() {
  $("login").hidden = false;
  $("token").focus();
}

/** Takes the token from the link, and out of the address bar. */
async function enter(token) {
  if (token) sessionStorage.token = token;
  history.replaceState(null, "", location.pathname);
  $("login").reset();
  if (sessionStorage.token) await start();
  else askForToken();
}

/** Sends what is in a form's field, and puts it back if that fails. */
function composer(form, send) {
  const field = form.querySelector("input");
  on(form, "submit", async () => {
    if ($("away").textContent) return;
    const text = field.value;
    field.value = "";
    try {
      await send(text);
    } catch (error) {
      field.value ||= text;
      throw error;
    }
  });
}

for (const button of sceneButtons) on(button, "click", () => start(button.dataset.scene));
on($("restart"), "click", () => start());
on($("login"), "submit", () => enter($("token").value.trim().replace(/^https?:\/\/\S*#/, "")));
on(window, "hashchange", () => enter(location.hash.slice(1)));
on(window, "pagehide", () => stage?.conversation.end());
on(window, "pageshow", (event) => event.persisted && enter());

composer($("composer"), (text) => stage.say(text));
composer($("human"), (text) => stage.sayAsHuman(text));
let typedAt = 0;
$("text").addEventListener("input", () => {
  if (!stage.view?.waiting.length || performance.now() - typedAt < TYPING_EVERY_MS) return;
  typedAt = performance.now();
  // One that is lost does no harm, and a lasting fault has its own notice.
  stage.conversation.post("typing").catch(() => {});
});
on($("redeliver"), "click", () => stage.deliver());
on($("takeover"), "click", () => stage.conversation.post(stage.view?.pausedUntil ? "release" : "takeover"));

for (const id of [...Object.keys(SLIDERS), "think"]) on($(id), "input", () => labelSlider(id));
for (const id of Object.keys(SLIDERS)) on($(id), "change", () => stage.policy.slide(id));
on($("adaptive"), "change", () => {
  const { checked } = $("adaptive");
  return stage.policy.set("adaptive", () => checked);
});
on($("policy"), "submit", () => stage.policy.replace($("policy-json").value));
const labelParts = () => write($("parts").previousElementSibling, $("parts").value);
on($("parts"), "input", labelParts);

const stillness = matchMedia("(prefers-reduced-motion: reduce)");
function animate() {
  stage?.frame();
  if (stillness.matches) setTimeout(animate, 500);
  else requestAnimationFrame(animate);
}

labelSlider("think");
labelParts();
animate();
run(enter(location.hash.slice(1)));
