import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/kafka/**", "test/slow/**", "test/clients/**", "test/browser/**"],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      // These need Java, other programs or a browser, and run one file at a time.
      ...["kafka", "slow", "browser"].map((name) => ({
        test: {
          name,
          include: [`test/${name}/**/*.test.ts`, ...(name === "slow" ? ["test/clients/*.test.ts"] : [])],
          globalSetup: { kafka: ["test/support/kafka-setup.ts"], slow: ["test/clients/install.ts"] }[name] ?? [],
          fileParallelism: false,
          testTimeout: 240_000,
          hookTimeout: 240_000,
        },
      })),
    ],
  },
});
