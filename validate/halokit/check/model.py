"""Counts and CG iterates of the generated problems, from their definitions, at any size.

The right-hand side is zero away from the boundary, and a product carries news one element inwards.
So for a few iterations a short axis behaves like a long one, once its middle is weighted to stand
for all the points left out. The work then depends on the iterations, and not on the grid.
"""

import functools
import itertools
import math
from operator import mul
from typing import Callable, Dict, Iterable, List, NamedTuple, Tuple

Vector = List[float]
Line = List[List[Tuple[int, float]]]  # a matrix along one axis: each row's columns and values
Sides = Tuple[int, ...]

# Unknowns times iterations that take a second or two.
WORK_LIMIT = {"27": 6e6, "7": 6e6, "q2": 3e5}
# Bounds the search for an affordable number of iterations.
MAX_ITERATIONS = 400
# Below this share of the first norm, the iterates are rounding error.
EXHAUSTED = 1e-13
# Once residuals are this far from orthogonal, two correct programs soon part ways.
LOST_ORTHOGONALITY = 1e-9

# The 27-point stencil of PETSc's bench_kspsolve. An entry is its weight times h / 13, where h is
# the grid's spacing. The centre's balances those of its 6 faces, 12 edges and 8 corners.
WEIGHTS_27 = (44, -3, -1.5, -1)
DIVISOR_27 = 13
# "Add the two neighbours" doubles a constant vector.
CONSTANT_EIGENVALUE = 2.0

# The matrices of a quadratic element on a line, but for their scales.
ELEMENT_STIFFNESS = [[7, -8, 1], [-8, 16, -8], [1, -8, 7]]
ELEMENT_MASS = [[4, 2, -1], [2, 16, 2], [-1, 2, 4]]
# The number of orders in which three things can be put, by how many of them are distinct.
PERMUTATIONS = {1: 1, 2: 3, 3: 6}


class Size(NamedTuple):
    rows: int
    nonzeros: int


class Mode(NamedTuple):
    """An eigenvector of "add the two neighbours" along one axis."""

    eigenvalue: float
    share: float  # of the squared length of the all-ones vector


class Model(NamedTuple):
    """A small system on which CG has the same norms as on the whole grid."""

    solution: Vector
    multiply: Callable[[Vector], Vector]
    diagonal: Vector  # a single entry if all are equal


class History(NamedTuple):
    norms: Vector
    error_norm: float  # after the last of them


def three_point_nonzeros(points: int) -> int:
    """On a line. A point has itself and two neighbours, but each end lacks a neighbour."""
    return 3 * points - 2


def quadratic_nonzeros(points: int) -> int:
    """On a line of quadratic elements, whose two outermost vertices are no unknowns."""
    midpoints = (points + 1) // 2  # each has the 3 points of its element
    vertices = points // 2  # each has the 5 points of its two elements
    on_boundary = 4  # at each end, a midpoint and a vertex would reach the outermost vertex
    return 3 * midpoints + 5 * vertices - on_boundary


def counts(stencil: str, sides: Sides) -> Size:
    x, y, z = sides
    rows = x * y * z

    if stencil == "7":
        # A point lacks one neighbour for each of the grid's six faces that it lies on.
        on_faces = 2 * (x * y + y * z + z * x)
        return Size(rows, nonzeros=7 * rows - on_faces)

    # The others couple two points if they are coupled along every axis, so the counts multiply.
    along = {"27": three_point_nonzeros, "q2": quadratic_nonzeros}[stencil]
    return Size(rows, nonzeros=along(x) * along(y) * along(z))


def short_axis(stencil: str, points: int, iterations: int) -> int:
    """The points to keep: those that news from either end can reach, and a middle."""
    if stencil == "q2":
        reach = 2  # an element spans two points
        middle = 3  # a vertex and the midpoints beside it
    else:
        reach = 1
        middle = 1

    products = iterations + 1  # the first makes the right-hand side
    from_each_end = reach * products
    return min(points, 2 * from_each_end + middle)


def is_cube(sides: Sides) -> bool:
    return len(set(sides)) == 1


def sine_modes(points: int, kept: int) -> List[Mode]:
    """The modes that are symmetric about the middle, since no other has a share.

    At point j, a mode of length 1 is sqrt(2 / (kept + 1)) sin(j angle). Its share is the square of
    its sum over the points, and those sines add up to 1 / tan(angle / 2).
    """
    modes = []
    for number in range(1, kept + 1, 2):
        angle = number * math.pi / (kept + 1)
        share = 2 / (kept + 1) / math.tan(angle / 2) ** 2
        modes.append(Mode(2 * math.cos(angle), share))

    # The points that were left out add a constant mode.
    if points > kept:
        modes.append(Mode(CONSTANT_EIGENVALUE, points - kept))
    return modes


def difference_model(stencil: str, sides: Sides, iterations: int) -> Model:
    """In the basis of sine modes, the 7- and 27-point matrices are diagonal."""
    if stencil == "27":
        spacing = 1 / (sides[0] - 1)
        unit = spacing / DIVISOR_27
        centre, face, edge, corner = (weight * unit for weight in WEIGHTS_27)
    else:
        centre, face, edge, corner = 6.0, -1.0, 0.0, 0.0

    # On a cube, each triple of modes also stands for its permutations.
    axes = [sine_modes(side, short_axis(stencil, side, iterations)) for side in sides]
    cube = is_cube(sides)
    triples: Iterable[Tuple[Mode, ...]]
    if cube:
        triples = itertools.combinations_with_replacement(axes[0], 3)
    else:
        triples = itertools.product(*axes)

    eigenvalues = []
    solution = []
    for (x, share_x), (y, share_y), (z, share_z) in triples:
        is_constant = all(value == CONSTANT_EIGENVALUE for value in (x, y, z))
        if is_constant:
            # A row away from the boundary sums to zero. The sum below would leave rounding.
            eigenvalues.append(0.0)
        else:
            # Faces are a step along one axis, edges along two, and corners along all three.
            pairs = x * y + y * z + z * x
            eigenvalues.append(centre + face * (x + y + z) + edge * pairs + corner * x * y * z)

        permutations = PERMUTATIONS[len({x, y, z})] if cube else 1
        solution.append(math.sqrt(permutations * share_x * share_y * share_z))

    return Model(solution, lambda vector: times(eigenvalues, vector), diagonal=[centre])


class ElementAxis:
    """Half of a line of quadratic elements, scaled so that plain sums count the whole line."""

    def __init__(self, points: int, kept: int) -> None:
        self.kept = kept

        # Each point but the middle one stands for its mirror image too. The last two, a vertex
        # and a midpoint, share the points that were left out.
        weights = [2.0] * (kept // 2) + [1.0]
        weights[-2:] = [weight + (points - kept) / 2 for weight in weights[-2:]]
        self.ones = [math.sqrt(weight) for weight in weights]

        # With the length h = 1 / elements, stiffness scales by 1 / (3 h) and mass by h / 30.
        elements = (points + 1) / 2
        self.stiffness, self.stiffness_diagonal = self.assemble(ELEMENT_STIFFNESS, elements / 3)
        self.mass, self.mass_diagonal = self.assemble(ELEMENT_MASS, 1 / (30 * elements))

    def assemble(self, element: List[List[int]], scale: float) -> Tuple[Line, Vector]:
        """The matrix, folded about the middle, and its diagonal before folding."""
        rows: List[Dict[int, float]] = [{} for _ in self.ones]
        diagonal = [0.0] * len(rows)

        # The first element starts on the boundary, at point -1, which is no unknown.
        for first in range(-1, self.kept - 1, 2):
            for local_row, local_column in itertools.product(range(3), repeat=2):
                row = first + local_row
                unfolded = first + local_column
                mirror_image = self.kept - 1 - unfolded
                column = min(unfolded, mirror_image)

                row_is_in_half = 0 <= row < len(rows)
                column_is_on_boundary = column < 0
                if not row_is_in_half or column_is_on_boundary:
                    continue

                # Vectors are held multiplied by S = diag(self.ones), so A becomes S A S^-1.
                value = scale * element[local_row][local_column]
                scaled = value * self.ones[row] / self.ones[column]
                rows[row][column] = rows[row].get(column, 0) + scaled
                if local_row == local_column:
                    diagonal[row] += value

        return [list(row.items()) for row in rows], diagonal

    def diagonals(self) -> Iterable[Tuple[float, float]]:
        """For each point, the diagonal entries of the stiffness and of the mass."""
        return zip(self.stiffness_diagonal, self.mass_diagonal)


def along_first_axis(*terms: Tuple[Line, Vector]) -> Vector:
    """Sums matrices times vectors along the slowest axis, which then becomes the fastest."""
    first_line, first_vector = terms[0]
    length = len(first_line)
    plane_size = len(first_vector) // length

    planes = []
    for row in range(length):
        plane = [0.0] * plane_size
        for line, vector in terms:
            for column, value in line[row]:
                source = vector[column * plane_size : (column + 1) * plane_size]
                plane = plus_multiple(plane, value, source)
        planes.append(plane)

    transposed = zip(*planes)
    return list(itertools.chain.from_iterable(transposed))


def element_model(sides: Sides, iterations: int) -> Model:
    """With K for stiffness and M for mass, the Q2 matrix is Kx My Mz + Mx Ky Mz + Mx My Kz."""
    x, y, z = (ElementAxis(side, short_axis("q2", side, iterations)) for side in sides)

    def multiply(vector: Vector) -> Vector:
        kx = along_first_axis((x.stiffness, vector))
        mx = along_first_axis((x.mass, vector))
        kx_my_plus_mx_ky = along_first_axis((y.mass, kx), (y.stiffness, mx))
        mx_my = along_first_axis((y.mass, mx))
        return along_first_axis((z.mass, kx_my_plus_mx_ky), (z.stiffness, mx_my))

    solution = []
    for one_x, one_y, one_z in itertools.product(x.ones, y.ones, z.ones):
        solution.append(one_x * one_y * one_z)

    diagonal = []
    points = itertools.product(x.diagonals(), y.diagonals(), z.diagonals())
    for (kx, mx), (ky, my), (kz, mz) in points:
        diagonal.append(kx * my * mz + mx * ky * mz + mx * my * kz)

    return Model(solution, multiply, diagonal)


def dot(left: Vector, right: Vector) -> float:
    return float(sum(map(mul, left, right)))


def times(left: Vector, right: Vector) -> Vector:
    """Entry by entry."""
    return list(map(mul, left, right))


def plus_multiple(vector: Vector, factor: float, other: Vector) -> Vector:
    return [entry + factor * addend for entry, addend in zip(vector, other)]


def conjugate_gradients(model: Model, jacobi: bool, norm_type: str, iterations: int) -> History:
    """CG from x = 0, for these iterations or for as long as rounding leaves it trustworthy."""
    # A constant diagonal leaves the iterates as they are, and only scales the norms.
    inverse_diagonal = None
    scale = 1.0
    if jacobi and len(model.diagonal) > 1:
        inverse_diagonal = [1 / entry for entry in model.diagonal]
    elif jacobi:
        scale = 1 / model.diagonal[0]

    def precondition(r: Vector) -> Vector:
        return times(inverse_diagonal, r) if inverse_diagonal else r

    def norm_of(r: Vector, z: Vector, rz: float) -> float:
        if norm_type == "natural":
            return math.sqrt(rz * scale)
        if norm_type == "preconditioned":
            zz = dot(z, z) if inverse_diagonal else rz  # without one, z is r
            return math.sqrt(zz) * scale
        return math.sqrt(dot(r, r))

    error = model.solution  # e = solution - x
    r = model.multiply(error)  # r = b - A x
    z = precondition(r)  # z = r / diagonal
    p = z
    rz = dot(r, z)
    first_r = r
    first_rz = rz
    norms = [norm_of(r, z, rz)]

    while len(norms) <= iterations and norms[-1] > EXHAUSTED * norms[0]:
        q = model.multiply(p)  # q = A p
        alpha = rz / dot(p, q)
        error = plus_multiple(error, -alpha, p)  # x = x + alpha p
        r = plus_multiple(r, -alpha, q)  # r = r - alpha q
        z = precondition(r)

        last_rz = rz
        rz = dot(r, z)
        norms.append(norm_of(r, z, rz))

        # In exact arithmetic, every later z is orthogonal to the first residual.
        if abs(dot(first_r, z)) > LOST_ORTHOGONALITY * math.sqrt(first_rz * rz):
            break

        beta = rz / last_rz
        p = plus_multiple(z, beta, p)  # p = z + beta p

    return History(norms, error_norm=math.sqrt(dot(error, error)))


def affordable(stencil: str, sides: Sides, wanted: int) -> int:
    """As many of the wanted iterations as the limit on work allows."""
    uses_permutations = stencil != "q2" and is_cube(sides)
    saving = PERMUTATIONS[3] if uses_permutations else 1

    for iterations in range(min(wanted, MAX_ITERATIONS), 0, -1):
        # By symmetry, a model holds only half of each axis, with its middle.
        kept = [short_axis(stencil, side, iterations) for side in sides]
        x, y, z = ((points + 1) // 2 for points in kept)
        work = iterations * x * y * z / saving
        if work <= WORK_LIMIT[stencil]:
            return iterations
    return 0


@functools.lru_cache(maxsize=None)
def history(stencil: str, sides: Sides, jacobi: bool, norm_type: str, iterations: int) -> History:
    """The residual norms that CG has on the whole grid."""
    if stencil == "q2":
        model = element_model(sides, iterations)
    else:
        model = difference_model(stencil, sides, iterations)
    return conjugate_gradients(model, jacobi, norm_type, iterations)
