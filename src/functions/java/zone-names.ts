/** The abbreviations that Java uses, which `Intl` knows only for a few zones in each locale. */

/** How the long name starts, the standard and the summer abbreviation, and the zone that they are read as. */
type ZoneFamily = readonly [stem: string, standard: string, summer: string, zoneId: string];

/** Where families share an abbreviation, it is read as the first. */
const FAMILIES: readonly ZoneFamily[] = [
  ["Coordinated Universal", "UTC", "UTC", "UTC"],
  ["Greenwich Mean", "GMT", "GMT", "GMT"],
  ["British", "BST", "BST", "Europe/London"],
  ["Western European", "WET", "WEST", "Europe/Lisbon"],
  ["Central European", "CET", "CEST", "Europe/Paris"],
  ["Eastern European", "EET", "EEST", "Europe/Bucharest"],
  ["Moscow", "MSK", "MSD", "Europe/Moscow"],
  ["Newfoundland", "NST", "NDT", "America/St_Johns"],
  ["Atlantic", "AST", "ADT", "America/Halifax"],
  ["Eastern", "EST", "EDT", "America/New_York"],
  ["Central", "CST", "CDT", "America/Chicago"],
  ["Mountain", "MST", "MDT", "America/Denver"],
  ["Pacific", "PST", "PDT", "America/Los_Angeles"],
  ["Alaska", "AKST", "AKDT", "America/Anchorage"],
  ["Hawaii-Aleutian", "HST", "HDT", "Pacific/Honolulu"],
  ["Argentina", "ART", "ARST", "America/Argentina/Buenos_Aires"],
  ["Brasilia", "BRT", "BRST", "America/Sao_Paulo"],
  ["Chile", "CLT", "CLST", "America/Santiago"],
  ["Colombia", "COT", "COST", "America/Bogota"],
  ["Peru", "PET", "PEST", "America/Lima"],
  ["West Africa", "WAT", "WAST", "Africa/Lagos"],
  ["Central Africa", "CAT", "CAST", "Africa/Maputo"],
  ["East Africa", "EAT", "EAST", "Africa/Nairobi"],
  ["South Africa", "SAST", "SAST", "Africa/Johannesburg"],
  ["India", "IST", "IST", "Asia/Kolkata"],
  ["Irish", "IST", "IST", "Europe/Dublin"],
  ["Israel", "IST", "IDT", "Asia/Jerusalem"],
  ["Arabian", "AST", "ADT", "Asia/Riyadh"],
  ["Gulf", "GST", "GST", "Asia/Dubai"],
  ["Iran", "IRST", "IRDT", "Asia/Tehran"],
  ["Pakistan", "PKT", "PKST", "Asia/Karachi"],
  ["Nepal", "NPT", "NPT", "Asia/Kathmandu"],
  ["Bangladesh", "BDT", "BDST", "Asia/Dhaka"],
  ["Indochina", "ICT", "ICT", "Asia/Bangkok"],
  ["Western Indonesia", "WIB", "WIB", "Asia/Jakarta"],
  ["Malaysia", "MYT", "MYT", "Asia/Kuala_Lumpur"],
  ["Singapore", "SGT", "SGT", "Asia/Singapore"],
  ["Hong Kong", "HKT", "HKST", "Asia/Hong_Kong"],
  ["China", "CST", "CDT", "Asia/Shanghai"],
  ["Japan", "JST", "JDT", "Asia/Tokyo"],
  ["Korean", "KST", "KDT", "Asia/Seoul"],
  ["Australian Western", "AWST", "AWDT", "Australia/Perth"],
  ["Australian Central", "ACST", "ACDT", "Australia/Adelaide"],
  ["Australian Eastern", "AEST", "AEDT", "Australia/Sydney"],
  ["New Zealand", "NZST", "NZDT", "Pacific/Auckland"],
];

function familyOf(longName: string): ZoneFamily | undefined {
  const stem = longName.toLowerCase().replace(/(?: standard| daylight| summer)? time$/, "");
  return FAMILIES.find((family) => family[0].toLowerCase() === stem);
}

export function abbreviationOf(longName: string): string | undefined {
  return familyOf(longName)?.[/Daylight|Summer/.test(longName) ? 2 : 1];
}

/** The zone that an abbreviation or a long name stands for. As in Java, PST and PDT both mean Los Angeles. */
export function zoneIdOfName(name: string): string | undefined {
  const upper = name.toUpperCase();
  return (FAMILIES.find(([, standard, summer]) => upper === standard || upper === summer) ?? familyOf(name))?.[3];
}
