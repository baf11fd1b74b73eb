/* The butterflies of both shapes: y[k] = sum over q of x[q] w^q exp(-2 pi i q k / radix), in
 * registers, for radices 1, 3, 5, 7 and the powers of two up to 32.
 *
 * Callers put x[q] at points[input_slot(radix, q)], and find y[k] at points[k]. `twiddles` holds
 * w, w^2, ... w^(radix - 1), or for a power of two only one a level: w^(radix / 2), ... w^2, w.
 * Without `twiddled`, w is 1 and they are not read.
 *
 * Option: ALL_TWIDDLES, if the powers of two are given the long list too. */

#define MAX_RADIX 32
#define MAX_TWIDDLES (ALL_TWIDDLES ? MAX_RADIX - 1 : 6)

/* cos(2 pi k / 32) */
__constant scalar cosines_32[9] = {
    NUMBER(1.0),
    NUMBER(0.98078528040323044913),
    NUMBER(0.92387953251128675613),
    NUMBER(0.83146961230254523708),
    NUMBER(0.70710678118654752440),
    NUMBER(0.55557023301960222474),
    NUMBER(0.38268343236508977173),
    NUMBER(0.19509032201612826785),
    NUMBER(0.0),
};

/* The cosine and sine of 2 pi k / radix, at [radix / 2 - 1][k - 1]. */
__constant scalar odd_roots[3][3][2] = {
    {{NUMBER(-0.5), NUMBER(0.86602540378443864676)}},
    {{NUMBER(0.30901699437494742410), NUMBER(0.95105651629515357212)},
     {NUMBER(-0.80901699437494742410), NUMBER(0.58778525229247312917)}},
    {{NUMBER(0.62348980185873353053), NUMBER(0.78183148246802980871)},
     {NUMBER(-0.22252093395631440429), NUMBER(0.97492791218182360702)},
     {NUMBER(-0.90096886790241912624), NUMBER(0.43388373911755812048)}},
};

INLINE uint twiddle_count(uint radix)
{
    if (radix % 2 || ALL_TWIDDLES)
        return radix - 1;
    return 1 + (radix > 2) + (radix > 4) + (radix > 8) + (radix > 16);
}

/* Bit reversal, for a power of two. It is its own inverse. */
INLINE uint input_slot(uint radix, uint q)
{
    if (radix % 2)
        return q;
    uint reversed = (q & 1) << 4 | (q & 2) << 2 | (q & 4) | (q & 8) >> 2 | (q & 16) >> 4;
    return reversed / (MAX_RADIX / radix);
}

/* a + b and a - b */
INLINE void cross_plain(cplx *a, cplx *b, cplx turned_b)
{
    *b = subtract(*a, turned_b);
    *a = add(*a, turned_b);
}

/* a + w b and a - w b in six multiply-adds: the difference is 2 a less the sum. */
INLINE void cross_twiddled(cplx *a, cplx *b, cplx w)
{
    real re = b->re * w.re + a->re;
    real im = b->re * w.im + a->im;
    cplx sum = make(re - b->im * w.im, im + b->im * w.re);
    *b = make(NUMBER(2.0) * a->re - sum.re, NUMBER(2.0) * a->im - sum.im);
    *a = sum;
}

/* Joins two neighbouring transforms of `size` points into one. */
INLINE void join_halves(cplx *points, uint size, bool twiddled, const cplx *twiddle)
{
    UNROLLED
    for (uint k = 0; k < size; k++) {
        cplx *a = &points[k], *b = &points[k + size];
        uint angle = k * (16 / size) % 8;
        bool second_quadrant = 2 * k >= size;
        if (!twiddled && angle == 0) {
            cross_plain(a, b, second_quadrant ? times_minus_i(*b) : *b);
            continue;
        }
        cplx w = make((real)cosines_32[angle], (real)-cosines_32[8 - angle]);
        if (twiddled)
            w = angle == 0 ? *twiddle : multiply(*twiddle, w);
        cross_twiddled(a, b, second_quadrant ? times_minus_i(w) : w);
    }
}

/* The first level, when it does all the twiddling. The later ones then mostly add, and many CPUs
 * have adders beside their multipliers. */
INLINE void twiddle_and_cross(cplx *points, uint radix, uint slot, const cplx *twiddles)
{
    const uint q = input_slot(radix, slot);
    if (q > 0)
        points[slot] = multiply(points[slot], twiddles[q - 1]);
    cross_twiddled(&points[slot], &points[slot + 1], twiddles[q + radix / 2 - 1]);
}

/* Depth first, so that few points are live before the last levels. */
INLINE void power_of_two_butterfly(cplx *points, uint radix, bool twiddled, const cplx *twiddles)
{
    const bool by_level = twiddled && !ALL_TWIDDLES;
    UNROLLED
    for (uint end = 2; end <= radix; end += 2) {
        if (twiddled && ALL_TWIDDLES)
            twiddle_and_cross(points, radix, end - 2, twiddles);
        else
            join_halves(points + end - 2, 1, by_level, &twiddles[0]);
        if (end % 4 == 0)
            join_halves(points + end - 4, 2, by_level, &twiddles[1]);
        if (end % 8 == 0)
            join_halves(points + end - 8, 4, by_level, &twiddles[2]);
        if (end % 16 == 0)
            join_halves(points + end - 16, 8, by_level, &twiddles[3]);
        if (end % 32 == 0)
            join_halves(points + end - 32, 16, by_level, &twiddles[4]);
    }
}

/* Points q and radix - q share a cosine and have opposite sines, as do bins k and radix - k. */
INLINE void odd_butterfly(cplx *points, uint radix, bool twiddled, const cplx *twiddles)
{
    const uint pairs = radix / 2;
    cplx first = points[0], sums[3], differences[3];
    UNROLLED
    for (uint q = 1; q <= pairs; q++) {
        cplx a = points[q], b = points[radix - q];
        if (twiddled) {
            a = multiply(a, twiddles[q - 1]);
            b = multiply(b, twiddles[radix - q - 1]);
        }
        sums[q - 1] = add(a, b);
        differences[q - 1] = subtract(a, b);
        points[0] = add(points[0], sums[q - 1]);
    }
    UNROLLED
    for (uint k = 1; k <= pairs; k++) {
        cplx even = add_scaled(first, sums[0], odd_roots[pairs - 1][k - 1][0]);
        cplx odd = scale(differences[0], (real)odd_roots[pairs - 1][k - 1][1]);
        UNROLLED
        for (uint q = 2; q <= pairs; q++) {
            uint angle = q * k % radix;
            bool mirrored = angle > pairs;
            __constant scalar *root = odd_roots[pairs - 1][(mirrored ? radix - angle : angle) - 1];
            even = add_scaled(even, sums[q - 1], root[0]);
            odd = add_scaled(odd, differences[q - 1], mirrored ? -root[1] : root[1]);
        }
        points[k] = add(even, times_minus_i(odd));
        points[radix - k] = subtract(even, times_minus_i(odd));
    }
}

INLINE void butterfly(cplx *points, uint radix, bool twiddled, const cplx *twiddles)
{
    if (radix % 2)
        odd_butterfly(points, radix, twiddled, twiddles);
    else
        power_of_two_butterfly(points, radix, twiddled, twiddles);
}
