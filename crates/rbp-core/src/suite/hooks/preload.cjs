// Loaded into every node process of a test command. Recognises a test runner and has it write
// one JSON record a line; every other process is left as it is.
'use strict';
const fs = require('node:fs');
const path = require('node:path');

const folder = process.env.RBP_SUITE_REPORTS;

function claim() {
  for (let number = fs.readdirSync(folder).length; ; number++) {
    try {
      return fs.openSync(path.join(folder, `${number}.records`), 'wx');
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
  }
}

function describe(error) {
  const cause = error?.code === 'ERR_TEST_FAILURE' ? (error.cause ?? error) : error;
  const [message, stack] = [String(cause?.message ?? cause ?? ''), String(cause?.stack ?? '')];
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}

// `delegates` is for a runner whose child processes report for themselves.
function open(runner, { file, delegates } = {}) {
  const report = claim();
  const clip = (text) => Buffer.from(String(text).slice(0, 4000)).toString();
  const write = (record) => fs.writeSync(report, `${JSON.stringify(record)}\n`);
  // A runner that a test starts is that test's business, not part of the suite.
  if (!delegates) {
    delete process.env.RBP_SUITE_REPORTS;
    for (const name of ['BUN_OPTIONS', 'PYTEST_ADDOPTS']) {
      process.env[name] = (process.env[name] ?? '').replace(process.env[`RBP_SUITE_${name}`], '');
    }
  }
  write({ record: 'start', runner, file });
  return {
    test(file, names, outcome, error) {
      const name = clip(names.filter(Boolean).join(' > '));
      write({ record: 'test', file, name, outcome, message: clip(describe(error)) });
    },
    broken(file, error) {
      write({ record: 'broken', file, message: clip(describe(error)) });
    },
    end: () => write({ record: 'end' }),
  };
}

// The runners load their reporters in their own ways, so those find the report through a global.
function attach(runner, flags) {
  const report = (globalThis[Symbol.for('rbp.report')] = open(runner));
  const end = process.argv.indexOf('--');
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...flags);
  return report;
}

// Stopping at the first failure would hide the other tests, and watching would never end.
function runToTheEnd() {
  process.argv = process.argv.filter((word, at, all) => {
    const isCount = all[at - 1] === '--bail' && /^\d+$/.test(word);
    return !isCount && !/^--(bail(=.*)?|watch|watchAll)$/.test(word);
  });
}

function mainFile() {
  try {
    return fs.realpathSync(process.argv[1]);
  } catch {
    return '';
  }
}

function recognise() {
  const [main, words] = [mainFile(), process.argv.slice(2)];
  const given = (pattern) => words.some((word) => pattern.test(word));
  const here = (name) => path.join(__dirname, name);
  const onlyAsks = given(/^(--help|-h|--version|--list|--listTests|--showConfig|--clearCache)$/);

  if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(main)) {
    if (onlyAsks) return;
    runToTheEnd();
    const usual = given(/^--reporters/) ? [] : ['--reporters=default'];
    const report = attach('jest', ['--bail=0', ...usual, `--reporters=${here('jest.cjs')}`]);
    // With no test files jest fails before it calls any reporter.
    process.on('exit', (code) => code !== 0 && !report.begun && report.end());
  } else if (main.endsWith('/vitest/vitest.mjs')) {
    if (onlyAsks || ['list', 'bench', 'init'].includes(words[0])) return;
    runToTheEnd();
    const usual = given(/^--reporter/) ? [] : ['--reporter=default'];
    attach('vitest', ['--bail=0', ...usual, `--reporter=${here('vitest.mjs')}`]);
  } else if (/\/(@playwright\/test|playwright)\/cli\.js$/.test(main)) {
    if (onlyAsks || words[0] !== 'test') return;
    process.env.PW_TEST_REPORTER = here('playwright.cjs');
    attach('Playwright', ['--forbid-only']);
  } else {
    require('./node.cjs')(open, main);
  }
}

if (folder && !process.versions.bun && require('node:worker_threads').isMainThread) {
  if (fs.existsSync(folder)) recognise();
}
