// A vitest reporter. Vitest 4 calls onTestRunEnd, 1 and 2 call onFinished, and 3 calls both.
const report = globalThis[Symbol.for('rbp.report')];

function walk(file, task, names) {
  const error = task.result?.errors?.[0];
  if (task.tasks) {
    if (error) report.broken(file, error);
    for (const child of task.tasks) walk(file, child, [...names, child.name]);
    return;
  }
  const state = task.result?.state;
  const passed = state === 'pass' && !task.fails;
  report.test(file, names, state === 'fail' ? 'failed' : passed ? 'passed' : 'skipped', error);
}

export default class {
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((module) => module.task), errors);
  }

  onFinished(files = [], errors = []) {
    if (this.finished) return;
    this.finished = true;
    for (const file of files) walk(file.filepath, file, [file.projectName]);
    for (const error of errors) report.broken(error?.VITEST_TEST_PATH, error);
    report.end();
  }
}
