// What each scene means, what it needs of the policy, what the pretend agent answers in it, and how it goes.

const QUICK = { quietMs: 2000, adaptive: false };

export const SCENES = {
  burst: {
    caption: "Four fragments arrive. Each pushes the deadline back, and the agent is asked once.",
    async play(stage) {
      for (const text of ["hi", "i wanted to ask", "about the flat", "the one downtown"]) {
        await stage.say(text);
        await stage.sleep(0.7);
      }
    },
  },
  redelivery: {
    caption: "The gateway sends one webhook twice. The copy is dropped, and the deadline does not move.",
    async play(stage) {
      await stage.say("is the flat still free?");
      await stage.sleep(1);
      await stage.deliver();
    },
  },
  restart: {
    caption: "A correction arrives while the agent thinks. Its answer is withheld, and the turn starts again.",
    overrides: QUICK,
    answers: { "book a viewing for friday": ["Friday it is."], "sorry, i meant saturday": ["Saturday it is."] },
    async play(stage) {
      await Promise.all([stage.next("turn"), stage.say("book a viewing for friday")]);
      await stage.sleep(0.6);
      await stage.say("sorry, i meant saturday");
    },
  },
  interruption: {
    caption: "The person writes in the middle of a reply. The rest is cancelled, and the next turn says how far it got.",
    overrides: QUICK,
    answers: {
      "tell me about the flat": ["It has two rooms.", "The rent is 900 a month.", "It is free from May."],
      "oh, i need three": ["Then the one by the park may suit you."],
    },
    async play(stage) {
      await Promise.all([stage.next("shown"), stage.say("tell me about the flat")]);
      await stage.sleep(1);
      await stage.say("oh, i need three");
    },
  },
  choices: {
    caption: "The agent offers choices. Press one, or type its label, and the turn has its id.",
    overrides: QUICK,
    answers: {
      "when can i see it?": [
        {
          text: "Which day suits you?",
          choices: [
            { id: "fri", label: "Friday" },
            { id: "sat", label: "Saturday" },
          ],
        },
      ],
    },
    play: (stage) => stage.say("when can i see it?"),
  },
  takeover: {
    caption: "A human steps in, and the bot stays out of it. Afterwards the agent is told what was said.",
    overrides: QUICK,
    async play(stage) {
      await Promise.all([stage.next("shown"), stage.sayAsHuman("Hello, I'll take it from here.")]);
      await stage.sleep(1);
      await stage.say("can i bring my dog?");
      await stage.sleep(1);
      await Promise.all([stage.next("shown"), stage.sayAsHuman("Of course.")]);
      await stage.sleep(1);
      await stage.conversation.post("release");
      await stage.say("and when can i see it?");
    },
  },
  silence: {
    caption: "The person falls silent. lull prompts the agent to nudge, and later ends the session.",
    // A nudge that falls due while the agent thinks is put off by its interval.
    overrides: { quietMs: 1000, nudge: { after: 5000, interval: 1000, max: 1 }, expire: { after: 10000 } },
    answers: { "let me think about it": ["Take your time."] },
    play: (stage) => stage.say("let me think about it"),
  },
};
