import { fixture } from './fixtures.js';

/** Active in HTML, Markdown, a terminal, a workflow command or SARIF. */
export const TOOL =
  '<img src=x onerror=alert(1)>` **b** [l](http://a.invalid) @team #1 `</details>{0}%0A\n::error::x##[error]y\x1b[2J';
export const FILE = 'src/<b>`*a*, b: [c](d) %41 &amp; @team\n::error::z.ts';

const { input } = fixture('session-state/in-variables');

/** A project whose findings name that tool, in that file. */
export const MARKED_UP = {
  'package.json': input['package.json'],
  'src/index.ts': input['src/index.ts'].replace(
    "'./shop.js'",
    JSON.stringify(FILE.replace('src', '.').replace(/ts$/, 'js')),
  ),
  [FILE]: `${input['src/shop.ts'].replace("'add'", JSON.stringify(TOOL))}// </table><script>alert(2)</script> \x1b[2J\n`,
};
