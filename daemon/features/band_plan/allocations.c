/* The amateur, broadcast, air, marine, satellite and ISM edges follow Article 5 of the ITU Radio
 * Regulations. The rest is a region's most common use, from which countries depart. */
#include "features/band_plan/allocations.h"

#include <glib.h>

enum {
    ALL = REGION_1 | REGION_2 | REGION_3
};

const struct allocation allocations[] = {
    {"Long wave", REGION_1, 0.1485, 0.2835, .mode = "am"},
    {"Medium wave", REGION_1 | REGION_3, 0.5265, 1.6065, .mode = "am"},
    {"Medium wave", REGION_2, 0.525, 1.705, .mode = "am"},
    {"160 m amateur", REGION_1, 1.81, 2, .mode = "lsb"},
    {"160 m amateur", REGION_2 | REGION_3, 1.8, 2, .mode = "lsb"},
    {"80 m amateur", REGION_1, 3.5, 3.8, .mode = "lsb"},
    {"80 m amateur", REGION_2, 3.5, 4, .mode = "lsb"},
    {"80 m amateur", REGION_3, 3.5, 3.9, .mode = "lsb"},
    {"60 m amateur", ALL, 5.3515, 5.3665, .mode = "usb"},
    {"49 m broadcast", ALL, 5.9, 6.2, .mode = "am"},
    {"40 m amateur", REGION_1 | REGION_3, 7, 7.2, .mode = "lsb"},
    {"40 m amateur", REGION_2, 7, 7.3, .mode = "lsb"},
    {"41 m broadcast", REGION_1 | REGION_3, 7.2, 7.45, .mode = "am"},
    {"41 m broadcast", REGION_2, 7.3, 7.4, .mode = "am"},
    {"31 m broadcast", ALL, 9.4, 9.9, .mode = "am"},
    {"30 m amateur", ALL, 10.1, 10.15, .mode = "cw"},
    {"25 m broadcast", ALL, 11.6, 12.1, .mode = "am"},
    {"22 m broadcast", ALL, 13.57, 13.87, .mode = "am"},
    {"20 m amateur", ALL, 14, 14.35, .mode = "usb"},
    {"19 m broadcast", ALL, 15.1, 15.8, .mode = "am"},
    {"16 m broadcast", ALL, 17.48, 17.9, .mode = "am"},
    {"17 m amateur", ALL, 18.068, 18.168, .mode = "usb"},
    {"15 m amateur", ALL, 21, 21.45, .mode = "usb"},
    {"13 m broadcast", ALL, 21.45, 21.85, .mode = "am"},
    {"12 m amateur", ALL, 24.89, 24.99, .mode = "usb"},
    {"CB radio", ALL, 26.96, 27.41, .mode = NULL},
    {"10 m amateur", ALL, 28, 29.7, .mode = "usb"},
    {"ISM 40 MHz", ALL, 40.66, 40.7, .mode = NULL},
    {"6 m amateur", REGION_1, 50, 52, .mode = "usb"},
    {"6 m amateur", REGION_2 | REGION_3, 50, 54, .mode = "usb"},
    {"4 m amateur (some countries)", REGION_1, 70, 70.5, .mode = "nfm"},
    {"FM broadcast (Japan)", REGION_3, 76, 87, .mode = "wfm"},
    {"FM broadcast", REGION_3, 87, 108, .mode = "wfm"},
    {"FM broadcast", REGION_1, 87.5, 108, .mode = "wfm"},
    {"FM broadcast", REGION_2, 88, 108, .mode = "wfm"},
    {"Air navigation", ALL, 108, 117.975, .mode = "am"},
    {"Airband", ALL, 117.975, 137, .mode = "am"},
    {"Weather satellites", ALL, 137, 138, .mode = NULL},
    {"2 m amateur", REGION_1, 144, 146, .mode = "nfm"},
    {"2 m amateur", REGION_2 | REGION_3, 144, 148, .mode = "nfm"},
    {"Marine VHF", ALL, 156, 162.05, .mode = "nfm"},
    {"AIS", ALL, 161.9625, 162.0375, .mode = NULL},
    {"Weather radio", REGION_2, 162.3875, 162.5625, .mode = "nfm"},
    {"DAB and TV", REGION_1 | REGION_3, 174, 230, .mode = NULL},
    {"VHF television", REGION_2, 174, 216, .mode = NULL},
    {"1.25 m amateur", REGION_2, 222, 225, .mode = "nfm"},
    {"Military air", REGION_2, 225, 380, .mode = "am"},
    {"Military air", REGION_1 | REGION_3, 230, 380, .mode = "am"},
    {"Remotes 315 MHz", REGION_2 | REGION_3, 314, 316, .mode = NULL},
    {"TETRA emergency services", REGION_1, 380, 400, .mode = NULL},
    {"Radiosondes", ALL, 400.15, 406, .mode = NULL},
    {"Distress beacons", ALL, 406, 406.1, .mode = NULL},
    {"70 cm amateur", REGION_2, 420, 450, .mode = "nfm"},
    {"70 cm amateur", REGION_1 | REGION_3, 430, 440, .mode = "nfm"},
    {"ISM 433 MHz", REGION_1, 433.05, 434.79, .mode = NULL},
    {"Remotes 433 MHz", REGION_2 | REGION_3, 433.05, 434.79, .mode = NULL},
    {"PMR446", REGION_1, 446, 446.2, .mode = "nfm"},
    {"FRS and GMRS", REGION_2, 462.5375, 462.7375, .mode = "nfm"},
    {"FRS and GMRS inputs", REGION_2, 467.5375, 467.7375, .mode = "nfm"},
    {"UHF television", REGION_1 | REGION_3, 470, 694, .mode = NULL},
    {"UHF television", REGION_2, 470, 608, .mode = NULL},
    {"UHF CB (Australia, NZ)", REGION_3, 476.4125, 477.425, .mode = "nfm"},
    {"Mobile 600 MHz downlink", REGION_2, 617, 652, .mode = NULL},
    {"Mobile 700 MHz downlink", REGION_2, 729, 768, .mode = NULL},
    {"Mobile 700 MHz downlink", REGION_1, 758, 788, .mode = NULL},
    {"Mobile 700 MHz downlink", REGION_3, 758, 803, .mode = NULL},
    {"Mobile 800 MHz downlink", REGION_1, 791, 821, .mode = NULL},
    {"ISM 868 MHz", REGION_1, 863, 870, .mode = NULL},
    {"Mobile 850 MHz downlink", REGION_2 | REGION_3, 869, 894, .mode = NULL},
    {"Mobile 900 MHz uplink", REGION_1, 880, 915, .mode = NULL},
    {"ISM 915 MHz", REGION_2, 902, 928, .mode = NULL},
    {"ISM 920 MHz", REGION_3, 915, 928, .mode = NULL},
    {"Mobile 900 MHz downlink", REGION_1, 925, 960, .mode = NULL},
    {"Mobile 900 MHz downlink", REGION_3, 935, 960, .mode = NULL},
    {"Air navigation and DME", ALL, 960, 1215, .mode = NULL},
    {"ADS-B", ALL, 1089, 1091, .mode = NULL},
    {"23 cm amateur", ALL, 1240, 1300, .mode = NULL},
    {"Radio astronomy (hydrogen)", ALL, 1400, 1427, .mode = NULL},
    {"Mobile satellite downlink", ALL, 1525, 1559, .mode = NULL},
    {"Satellite navigation", ALL, 1559, 1610, .mode = NULL},
    {"Iridium", ALL, 1616, 1626.5, .mode = NULL},
    {"Weather satellites, L band", ALL, 1675, 1710, .mode = NULL},
    {"Mobile 1800 MHz downlink", REGION_1 | REGION_3, 1805, 1880, .mode = NULL},
    {"DECT", REGION_1, 1880, 1900, .mode = NULL},
    {"DECT", REGION_2, 1920, 1930, .mode = NULL},
    {"Mobile 1900 MHz downlink", REGION_2, 1930, 1990, .mode = NULL},
    {"Mobile 2100 MHz downlink", ALL, 2110, 2170, .mode = NULL},
    {"ISM 2.4 GHz", ALL, 2400, 2500, .mode = NULL},
    {"ISM 5.8 GHz", ALL, 5725, 5875, .mode = NULL},
    {0},
};

/* Voice presets start on a calling or distress channel. */
const struct allocation presets[] = {
    {"FM broadcast", REGION_1 | REGION_3, 87.5, 108, "wfm", 98},
    {"FM broadcast", REGION_2, 88, 108, "wfm", 98.1},
    {"Airband", ALL, 117.975, 137, "am", 121.5},
    {"Marine", ALL, 156, 157.45, "nfm", 156.8},
    {"2 m amateur", REGION_1, 144, 146, "nfm", 145.5},
    {"2 m amateur", REGION_2, 144, 148, "nfm", 146.52},
    {"2 m amateur", REGION_3, 144, 148, "nfm", 145},
    {"70 cm amateur", REGION_1 | REGION_3, 430, 440, "nfm", 433.5},
    {"70 cm amateur", REGION_2, 420, 450, "nfm", 446},
    {"PMR446", REGION_1, 446, 446.2, "nfm", 446.00625},
    {"FRS and GMRS", REGION_2, 462.5375, 462.7375, "nfm", 462.5625},
    {"UHF CB", REGION_3, 476.4125, 477.425, "nfm", 476.675},
    {"ISM 315 MHz", REGION_2 | REGION_3, 314, 316, NULL, 315},
    {"ISM 433 MHz", ALL, 433.05, 434.79, NULL, 433.92},
    {"ISM 868 MHz", REGION_1, 863, 870, NULL, 868.3},
    {"ISM 915 MHz", REGION_2, 902, 928, NULL, 915},
    {"ISM 920 MHz", REGION_3, 915, 928, NULL, 922},
    {"ADS-B", ALL, 1089, 1091, NULL, 1090},
    {"Hydrogen line", ALL, 1419.9, 1421.3, NULL, 1420.405752},
    {0},
};

int region_of_time_zone(const char *name)
{
    /* The first match counts. Region 1 takes in the former Soviet Union, Mongolia, and western Asia
     * up to Iran. */
    static const struct {
        const char *pattern;
        int region;
    } zones[] = {
        {"(America|US|Canada|Brazil|Mexico|Chile)/|Honolulu|Galapagos|Easter|Bermuda|Stanley", 2},
        {"(Europe|Africa|Atlantic|Arctic)/|Mauritius|Reunion|Mayotte|Comoro|Mahe|Antananarivo", 1},
        {"Asia/(Aden|Amman|Baghdad|Bahrain|Beirut|Damascus|Dubai|Famagusta|Gaza|Hebron|Istanbul|"
         "Jerusalem|Kuwait|Muscat|Nicosia|Qatar|Riyadh|Tel_Aviv|Almaty|Aqt|Ashgabat|Atyrau|Baku|"
         "Bishkek|Dushanbe|Oral|Qostanay|Qyzylorda|Samarkand|Tashkent|Tbilisi|Yerevan|Hovd|Ulaan|"
         "Anadyr|Barnaul|Chita|Irkutsk|Kamchatka|Khandyga|Krasnoyarsk|Magadan|Novo|Omsk|Sakhalin|"
         "Sredne|Tomsk|Ust-Nera|Vladivostok|Yakutsk|Yekaterinburg)",
         1},
        {"(Asia|Australia|Pacific|Indian)/", 3},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(zones); i++)
        if (g_regex_match_simple(zones[i].pattern, name, G_REGEX_RAW, 0))
            return zones[i].region;
    return 0;
}
