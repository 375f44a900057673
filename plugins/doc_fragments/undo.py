# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options of a module whose change undoes itself."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  step:
    description:
      - Make the change, wait for it to end, or confirm it. The action plugin sets this.
    type: str
    choices: [try, wait, keep]
    default: try
  change_id:
    description:
      - Names the change across its steps. The action plugin sets this.
    type: str
    default: ""
  undo_after:
    description:
      - The seconds after which a change that was not confirmed is undone.
    type: int
    default: 120
"""
