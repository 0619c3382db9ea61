"""The examiner: tests that are written from the goal alone, by a worker that never sees the patch.

They are on disk only while the work is judged, so the other worker can neither read nor change them.
"""

from boundline_plugins.stages.standard.exam.appeals import hear_appeal, told
from boundline_plugins.stages.standard.exam.placing import put_in_place, take_back
from boundline_plugins.stages.standard.exam.writing import beside_examiner

__all__ = ["beside_examiner", "hear_appeal", "put_in_place", "take_back", "told"]
