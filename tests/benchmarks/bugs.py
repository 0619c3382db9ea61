"""Ten one-function bugs that the rewrite worker was not tuned on: the source, and what must hold."""

BUGS = {
    "wrong operator": (
        'def rectangle_area(width, height):\n    """Return the area of a rectangle."""\n'
        "    return width + height\n",
        ["rectangle_area(3, 4) == 12", "rectangle_area(5, 1) == 5"],
    ),
    "wrong comparison": (
        'def is_adult(age):\n    """Return whether someone is 18 or older."""\n    return age > 18\n',
        ["is_adult(18) is True", "is_adult(17) is False", "is_adult(40) is True"],
    ),
    "wrong variable": (
        "def longest(words):\n    best = ''\n    for word in words:\n        if len(word) > len(best):\n"
        "            best = word\n    return word\n",
        ["longest(['a', 'three', 'to']) == 'three'", "longest(['xy', 'z']) == 'xy'"],
    ),
    "missing return": (
        "def initials(name):\n    letters = [part[0].upper() for part in name.split()]\n"
        "    ''.join(letters)\n",
        ["initials('ada king') == 'AK'", "initials('x') == 'X'"],
    ),
    "wrong start value": (
        "def product(numbers):\n    result = 0\n    for number in numbers:\n        result *= number\n"
        "    return result\n",
        ["product([2, 3, 4]) == 24", "product([]) == 1"],
    ),
    "swapped arguments": (
        'def clamp(value, low, high):\n    """Keep value between low and high."""\n'
        "    return max(high, min(low, value))\n",
        ["clamp(5, 0, 10) == 5", "clamp(-1, 0, 10) == 0", "clamp(11, 0, 10) == 10"],
    ),
    "early return": (
        "def all_positive(numbers):\n    for number in numbers:\n        if number <= 0:\n"
        "            return False\n        return True\n",
        ["all_positive([1, -2]) is False", "all_positive([1, 2]) is True", "all_positive([]) is True"],
    ),
    "missing edge case": (
        'def mean(values):\n    """Return the mean, or 0 for no values."""\n'
        "    return sum(values) / len(values)\n",
        ["mean([]) == 0", "mean([2, 4]) == 3"],
    ),
    "slice off by one": (
        "def chunks(items, size):\n"
        "    return [items[i : i + size - 1] for i in range(0, len(items), size)]\n",
        ["chunks([1, 2, 3, 4, 5], 2) == [[1, 2], [3, 4], [5]]", "chunks([], 3) == []"],
    ),
    "incomplete rule": (
        "def is_leap_year(year):\n    return year % 4 == 0 and year % 100 != 0\n",
        ["is_leap_year(2000)", "not is_leap_year(1900)", "is_leap_year(2024)", "not is_leap_year(2023)"],
    ),
}
